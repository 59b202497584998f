package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/silt/silt/bench/corpus"
)

func init() {
	register("retype", "peak memory of a retype of a 5 GB table with a rescued value in every row (needs 11 GB of disk)", retypeLargeTable)
}

func retypeLargeTable(ctx context.Context, b *bench) error {
	const tableBytes = 5e9
	shape := corpus.Misfit
	dir, err := shape.Ensure(b.corpora)
	if err != nil {
		return err
	}
	table, err := b.emptied(tableName)
	if err != nil {
		return err
	}
	// The corpus is loaded again and again under new names, since a table that large takes 30 GB of JSON.
	var size, rows int64
	for round := 0; float64(size) < tableBytes*b.scale; round++ {
		source := filepath.Join(b.scratch, "source")
		if err := linkFiles(dir, filepath.Join(source, strconv.Itoa(round))); err != nil {
			return err
		}
		cmd, err := b.silt(ctx, "load", source, table, "--infer-column-types", "--infer-timestamp", "--schema-hints", "duration_ms BIGINT")
		if err == nil {
			_, err = measure(cmd, nil)
		}
		if err == nil {
			size, err = sizeOf(table)
		}
		if err != nil {
			return err
		}
		rows += shape.Rows()
	}

	cmd, err := b.silt(ctx, "retype", table, "duration_ms STRING", "--json")
	if err != nil {
		return err
	}
	var got struct {
		Mended int64 `json:"mended_rows"`
		Bytes  int64 `json:"rewritten_bytes"`
	}
	u, err := measure(cmd, &got)
	if err != nil {
		return err
	}
	if got.Mended != rows {
		return fmt.Errorf("mended %d rows of %d", got.Mended, rows)
	}
	fmt.Printf("  %d rows, %.0f MB rewritten: %.1f s wall, %.1f s CPU\n", rows, megabytes(got.Bytes), u.wall.Seconds(), u.cpu.Seconds())
	atMost("peak memory", megabytes(u.peak), memoryGoalMB, " MB")
	return nil
}

// linkFiles makes a folder of symbolic links to the files of another.
func linkFiles(from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o755)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = os.Symlink(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}
