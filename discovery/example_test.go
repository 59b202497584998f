package discovery_test

import (
	"context"
	"fmt"
	"os"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/ingest"
)

func ExampleSource_CheckName() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := ingest.OpenStore(ctx, dir) // or "s3://bucket/folder"
	if err != nil {
		panic(err)
	}
	source, err := discovery.NewSource(store, discovery.Filter{NameGlob: "*.json"})
	if err != nil {
		panic(err)
	}

	for _, key := range []string{"day=1/a.json", "_tmp/b.json", "notes.txt"} {
		fmt.Printf("%s: %q\n", key, source.CheckName(source.Root()+key))
	}
	// Output:
	// day=1/a.json: ""
	// _tmp/b.json: "hidden"
	// notes.txt: "path_glob_filter"
}
