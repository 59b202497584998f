package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/rest"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/iceberg"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func init() {
	register("iceberg", "loads into Iceberg, against the same into Delta", icebergLoads)
	register("iceberg-commits", "an Iceberg commit's time, from the 10th to the 10,000th", func(ctx context.Context, b *bench) error {
		return b.icebergCommits(ctx, func(string) (catalog.Iceberg, error) { return nil, nil })
	})
	register("iceberg-catalog", "the same through Iceberg's reference REST catalog, which needs a JDK", commitsThroughCatalog)
}

func icebergLoads(ctx context.Context, b *bench) error {
	for _, shape := range []corpus.Shape{corpus.Events, corpus.Nested, corpus.Trips, corpus.Tiny, corpus.Parquet} {
		in, err := b.input(shape)
		if err != nil {
			return err
		}
		results, err := b.race(ctx, b.loader(shape.Name+", Delta", load{input: in}),
			b.loader(shape.Name+", Iceberg", load{input: in, flags: []string{"--table-format", "iceberg"}}))
		if err != nil {
			return err
		}
		atMost("Iceberg's time against Delta's", ratio(results[1].wall, results[0].wall), 1.1, "x")
	}
	return nil
}

func commitsThroughCatalog(ctx context.Context, b *bench) error {
	server, err := standin.StartIceberg(ctx)
	if err != nil {
		return err
	}
	defer server.Stop()
	return b.icebergCommits(ctx, func(folder string) (catalog.Iceberg, error) {
		address, err := catalog.ParseAddress(server.Catalog())
		if err != nil {
			return nil, err
		}
		return rest.New(catalog.Config{Address: address, Name: catalog.Name{"bench", filepath.Base(folder)}, Location: folder})
	})
}

// icebergCommits times the commit loop alone, on a table that is never compacted. Each figure is the mean of the
// commits from a number on, so that it has its share of merged manifests and expired snapshots.
func (b *bench) icebergCommits(ctx context.Context, catalogAt func(folder string) (catalog.Iceberg, error)) error {
	const window, warmUp = 88, 300
	var means []time.Duration
	// The first table is only to warm the catalog's JVM and the disk's cache.
	for round, last := range []int{warmUp, int(10_000 * b.scale)} {
		folder := filepath.Join(b.scratch, fmt.Sprint("t", round))
		keeper, err := catalogAt(folder)
		if err != nil {
			return err
		}
		data := stores.NewLocal(folder)
		t, err := tabletest.Open(table.Config{Log: iceberg.Open(iceberg.Config{Data: data, Catalog: keeper}), Data: data, State: stores.NewLocal(folder + "-state")})
		took := make([]time.Duration, last+window)
		for i := 0; err == nil && i < len(took); i++ {
			start := time.Now()
			_, err = commitChange(ctx, t, adding(1))
			took[i], err = time.Since(start), errors.Join(err, t.Upkeep(ctx))
		}
		if err != nil {
			return err
		}
		for from := 10; round > 0 && from <= last; from *= 10 {
			var sum time.Duration
			for _, d := range took[from:][:window] {
				sum += d
			}
			means = append(means, sum/window)
			fmt.Printf("  from commit %6d: %5.1f ms a commit\n", from, 1e3*sum.Seconds()/window)
		}
	}
	if len(means) > 0 {
		atMost("the last commits' time against the first ones'", ratio(means[len(means)-1], means[0]), 1.5, "x")
	}
	return nil
}
