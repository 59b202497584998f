package listing_test

import (
	"context"
	"fmt"
	"os"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/ingest"
)

func ExampleFiles() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := ingest.OpenStore(ctx, dir) // or "s3://bucket/folder"
	if err != nil {
		panic(err)
	}
	for _, key := range []string{"2026/b.json", "2026/a.json", "2026/_SUCCESS", "2025/z.json"} {
		if err := store.Create(ctx, key, []byte("{}")); err != nil {
			panic(err)
		}
	}
	source, err := discovery.NewSource(store, discovery.Filter{Glob: "2026/*"})
	if err != nil {
		panic(err)
	}

	passedOver := func(why discovery.Reason) { fmt.Println("passed over:", why) }
	for file, err := range listing.Files(ctx, source, "", passedOver) {
		if err != nil {
			panic(err)
		}
		fmt.Println(file.Key)
	}
	// Output:
	// passed over: hidden
	// 2026/a.json
	// 2026/b.json
}
