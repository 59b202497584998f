package rewrite

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// CountRows is table.Config.CountRows. intact reports whether the table has exactly as many rows of a source file as were
// loaded, and at least as many with rescued data. It reads only the file-path and rescued-data columns.
func (r Rewriter) CountRows(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (intact func(state.Entry) bool, err error) {
	e, err := r.newErasure(ctx, head, files)
	if err != nil {
		return nil, err
	}
	rescued, err := e.countRescued(ctx)
	return func(f state.Entry) bool {
		m := e.set.of(f.URL)
		return m != nil && m.found == f.Rows && rescued[m] >= f.RescuedRows
	}, err
}

// countRescued returns how many of each file's rows have rescued data. It also counts all of its rows, in setFile.found.
func (e *Erasure) countRescued(ctx context.Context) (map[*setFile]int64, error) {
	isRescue := func(name string) bool { return strings.EqualFold(name, e.Options.Schema.RescuedDataColumn) }
	narrow := e.typ.Only(func(name string) bool { return isRescue(name) || e.pathFields.Index(name) >= 0 })
	rescueAt := slices.IndexFunc(BatchColumns(narrow).Fields, func(f schema.Field) bool { return isRescue(f.Name) })
	reader, matcher, rescued := datafile.NewReader(e.Table.Data, narrow, e.head.Mapping), rowMatcher{set: &e.set}, map[*setFile]int64{}
	candidates, err := e.candidates(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range candidates {
		for rows, err := range reader.Batches(ctx, file) {
			if err != nil {
				return nil, err
			}
			paths, rescues := PathsOf(rows, e.pathFields), TextsOf(rows, rescueAt)
			for range rows.Rows {
				m, data := matcher.erased(paths.Next()), rescues.Next()
				if m == nil {
					continue
				}
				if m.found++; len(data) > 0 {
					rescued[m]++
				}
			}
		}
	}
	return rescued, nil
}
