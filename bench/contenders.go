package main

import (
	"context"
	"fmt"
	"os/exec"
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
		if l.RowTag != "" {
			cmd.Args = append(cmd.Args, "--row-tag", l.RowTag)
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
