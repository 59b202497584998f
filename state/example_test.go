package state_test

import (
	"context"
	"fmt"
	"os"

	"github.com/silt/silt/ingest"
	"github.com/silt/silt/state"
)

func ExampleLedger() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := ingest.OpenStore(ctx, dir) // or "s3://bucket/folder"
	if err != nil {
		panic(err)
	}
	ledger := state.NewLedger(store, nil)

	// b.json fails at first, and loads at a later try.
	var runs []state.Run
	for seq, entries := range [][]state.Entry{
		{{URL: "s3://landing/a.json", State: state.Loaded, Rows: 10}, {URL: "s3://landing/b.json", State: state.Failed}},
		{{URL: "s3://landing/b.json", State: state.Loaded, Rows: 7, Seq: 1}},
	} {
		run, err := ledger.Write(ctx, int64(seq), entries)
		if err != nil {
			panic(err)
		}
		runs = append(runs, run)
	}

	for entry, err := range ledger.Scan(ctx, runs, "s3://landing/", "") {
		if err != nil {
			panic(err)
		}
		fmt.Println(entry.URL, entry.State, entry.Rows)
	}
	// Output:
	// s3://landing/a.json loaded 10
	// s3://landing/b.json loaded 7
}
