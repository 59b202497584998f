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

// CountRows is for table.Config. It counts the files' rows in the table, and those of them that have rescued data,
// and returns the test for a file that has as many as were loaded. It reads no other column.
func (r Rewriter) CountRows(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (intact func(state.Entry) bool, err error) {
	e := &Erasure{Rewriter: r, head: head}
	if err := e.enlist(ctx, files); err != nil {
		return nil, err
	}
	if e.typ, err = SchemaOf(head); err != nil {
		return nil, err
	}
	if e.pathFields = r.PathColumns(head, e.typ); len(e.pathFields.Fields) == 0 {
		return nil, errors.New("no column says which file a row came from")
	}
	rescued, err := e.countRescued(ctx)
	return func(f state.Entry) bool {
		m := e.set.of(f.URL)
		return m != nil && m.found == f.Rows && rescued[m] >= f.RescuedRows
	}, err
}

// countRescued also counts each file's rows.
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
