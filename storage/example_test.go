package storage_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/silt/silt/ingest"
	"github.com/silt/silt/storage"
)

func ExampleStore() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := ingest.OpenStore(ctx, dir) // or "s3://bucket/folder"
	if err != nil {
		panic(err)
	}

	fmt.Println(store.Create(ctx, "orders/a.json", []byte("{}")))
	// Of two writers that create one key, only the first succeeds. Every commit rests on this.
	fmt.Println(errors.Is(store.Create(ctx, "orders/a.json", nil), fs.ErrExist))
	for object, err := range store.List(ctx, storage.Query{Prefix: "orders/"}) {
		fmt.Println(object.Key, object.Size, err)
	}
	// Output:
	// <nil>
	// true
	// orders/a.json 2 <nil>
}
