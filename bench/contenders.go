package main

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/testkit/tools"
)

// tableName is the folder, in the scratch folder, that the last load wrote.
const tableName = "table"

// load is a first `silt load` with types inferred. The whole process counts, and so does the whole table.
type load struct {
	input
	flags []string
	// allRescued says that every row, rather than none, should have rescued data.
	allRescued bool
	oneCore    bool
	// kept, if set, is told how many rows a filter kept.
	kept *int64
}

func (b *bench) loader(label string, l load) contender {
	return contender{label, func(ctx context.Context) (usage, error) {
		table, err := b.emptied(tableName)
		if err == nil {
			_, err = b.emptied("_silt") // An Iceberg table's state is beside it.
		}
		if err != nil {
			return usage{}, err
		}
		cmd, err := b.silt(ctx, append([]string{"load", l.dir, table, "--json", "--infer-column-types", "--infer-timestamp"}, l.flags...)...)
		if err != nil {
			return usage{}, err
		}
		if l.oneCore {
			cmd = exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", "0"}, cmd.Args...)...)
		}
		var got, want struct {
			Rows     int64 `json:"rows"`
			Rescued  int64 `json:"rescued_rows"`
			Filtered int64 `json:"filtered_rows"`
		}
		u, err := measure(cmd, &got)
		if err != nil {
			return u, err
		}
		if l.kept != nil {
			want.Filtered, *l.kept = got.Filtered, got.Rows
		}
		if want.Rows = l.Rows() - want.Filtered; l.allRescued {
			want.Rescued = want.Rows
		}
		if got != want {
			return u, fmt.Errorf("loaded %+v, want %+v", got, want)
		}
		u.output, err = sizeOf(table)
		return u, err
	}}
}

//go:embed peers.py
var peersSource string

var peerNames = []string{"DuckDB", "Polars"}

// peer converts the files that match glob, which hold so many rows, to Parquet.
func (b *bench) peer(name, glob string, rows int64, options ...string) contender {
	return contender{name, func(ctx context.Context) (usage, error) {
		python, err := tools.Find("python3")
		if err != nil {
			return usage{}, err
		}
		out, err := b.emptied(name)
		if err != nil {
			return usage{}, err
		}
		var got struct {
			Wall, CPU time.Duration
			Rows      int64
		}
		u, err := measure(exec.CommandContext(ctx, python, slices.Concat([]string{"-I", "-c", peersSource, name, glob, out}, options)...), &got)
		if err != nil {
			return u, err
		}
		if got.Rows != rows {
			return u, fmt.Errorf("wrote %d rows, want %d", got.Rows, rows)
		}
		u.wall, u.cpu = got.Wall, got.CPU
		u.output, err = sizeOf(out)
		return u, err
	}}
}

func (b *bench) peersOn(in input) []contender {
	if !b.peers {
		return nil
	}
	var options []string
	if in.Name == corpus.Sparse.Scaled(b.scale).Name {
		options = []string{"wide"}
	}
	var peers []contender
	for _, name := range peerNames {
		peers = append(peers, b.peer(name, filepath.Join(in.dir, "*"+in.Ext), in.Rows(), options...))
	}
	return peers
}

// smallestRewrite returns the size of the last load's rows as the more frugal peer writes them.
// Peers infer other types than Silt (16-byte UUIDs, timestamps as text), and this takes that out.
func (b *bench) smallestRewrite(ctx context.Context, rows int64) (int64, error) {
	var sizes []int64
	for _, name := range peerNames {
		u, err := b.peer(name, filepath.Join(b.scratch, tableName, "*.parquet"), rows, "table").run(ctx)
		if err != nil {
			return 0, fmt.Errorf("%s on Silt's output: %w", name, err)
		}
		fmt.Printf("  %-26s %48.1f MB out\n", name+", in Silt's types", megabytes(u.output))
		sizes = append(sizes, u.output)
	}
	return slices.Min(sizes), nil
}
