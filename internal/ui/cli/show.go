package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

type showFlags struct {
	limit    uint
	columns  []string
	vertical bool
}

func showCommand() command {
	var f showFlags
	return command{
		use: "show TABLE", section: looking,
		short:   "Print rows",
		long:    "Print the first rows of a table. On a terminal, cells are cut to fit; --vertical and --json give them whole.",
		example: "silt show ./orders\nsilt show s3://lake/orders --columns id,amount,_rescued_data --limit 100 --json",
		options: stateOptions,
		flags: func(flags *pflag.FlagSet) {
			flags.UintVarP(&f.limit, "limit", "n", 20, "Print at most `N` rows; 0 for all")
			flags.StringSliceVar(&f.columns, "columns", nil, "Print only the columns with these `NAMES`")
			flags.BoolVar(&f.vertical, "vertical", false, "Print one value to a line")
		},
		run: func(ctx context.Context, in *invocation) error { return runShow(ctx, in, f) },
	}
}

func runShow(ctx context.Context, in *invocation, f showFlags) error {
	p, err := wiring.Open(ctx, "", in.args[0], in.options, in.pool, in.log)
	if err != nil {
		return err
	}
	snapshot, err := p.Table.Log.Snapshot(ctx)
	if err != nil {
		return err
	}
	metadata := snapshot.Metadata()
	if metadata.Version < 0 {
		return in.noTable()
	}
	columns, err := schema.ParseJSON(cmp.Or(metadata.Schema, schema.StructOf().JSON()))
	if err != nil {
		return fmt.Errorf("read the table's schema: %w", err)
	}
	if columns, err = pickColumns(columns, f.columns); err != nil {
		return err
	}
	more := false
	reader := datafile.NewReader(p.Data, columns, metadata.Mapping)
	all := each.Within(snapshot.Files(ctx), func(f table.DataFile) records { return reader.Records(ctx, f) })
	records := firstRecords(all, f.limit, &more)
	if in.json {
		return printJSONArray(in, each.Pick(records, func(r value.Value) (json.RawMessage, bool) { return r.AppendJSON(nil), true }))
	}
	printer := display.NewPrinter(in.stdout)
	if err := printRecords(printer, records, f.vertical); err != nil {
		return errors.Join(err, printer.Flush())
	}
	if more {
		printer.Linef("There are more rows than --limit %d.", f.limit)
	}
	return printer.Flush()
}

func pickColumns(all schema.Type, names []string) (schema.Type, error) {
	if len(names) == 0 {
		return all, nil
	}
	picked := schema.StructOf()
	for _, name := range names {
		name = strings.TrimSpace(name)
		at := all.Find(name)
		if at < 0 {
			known := make([]string, len(all.Fields))
			for i, f := range all.Fields {
				known[i] = f.Name
			}
			return all, options.Usagef("--columns: the table has no column %q; it has %s", name, display.Some(known, 30))
		}
		if picked.Index(all.Fields[at].Name) < 0 {
			picked.Fields = append(picked.Fields, all.Fields[at])
		}
	}
	return picked, nil
}

type records = iter.Seq2[value.Value, error]

// firstRecords ends after limit records, unless that is zero, and sets more if there was another.
func firstRecords(all records, limit uint, more *bool) records {
	return func(yield func(value.Value, error) bool) {
		var seen uint
		for record, err := range all {
			if *more = limit > 0 && seen == limit; *more || !yield(record, err) {
				return
			}
			seen++
		}
	}
}
