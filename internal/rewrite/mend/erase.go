package mend

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"sync"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// Replace returns the change that takes some source files' rows out of a batch's head:
// the data files that hold them, and new ones with the other rows of those.
func (c Config) Replace(ctx context.Context, b *table.Batch, files []state.Entry) (remove []delta.Add, add []table.DataFile, err error) {
	e, err := c.findRows(ctx, b.Head, func(yield func(state.Entry, error) bool) {
		for _, f := range files {
			if !yield(f, nil) {
				return
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	add, err = e.copyOthers(ctx, b)
	return e.files(), add, err
}

// erasure is where some source files' rows are.
type erasure struct {
	Config
	head *table.Head
	typ  schema.Type
	// pathFields are the table's file-path columns.
	pathFields schema.Type
	namesakes  map[*member]namesakes

	mu  sync.Mutex
	set fileSet
	// whole are the data files that have only such rows, and mixed those that have others too.
	whole, mixed    []delta.Add
	rows, otherRows int64
	// unnamed reports that some row of the table names no file.
	unnamed bool
}

// findRows refuses if it can't be sure of having found them all. It goes through the files twice, and keeps none.
func (c Config) findRows(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (*erasure, error) {
	e := &erasure{Config: c, head: head}
	err := e.enlist(ctx, files)
	if err != nil || len(e.set.members) == 0 {
		return e, err
	}
	if e.typ, err = schemaOf(head); err != nil {
		return nil, err
	}
	if e.pathFields = c.pathColumns(head, e.typ); len(e.pathFields.Fields) == 0 {
		return nil, refuse("a file's rows can't be replaced, because the table has no column that says which file a row came from: " +
			"that takes file_path in --metadata-columns, from the first load on")
	}
	if err := checkRewrite(head, e.typ); err != nil {
		return nil, err
	}
	if err := e.search(ctx); err != nil {
		return nil, err
	}
	for f, err := range files {
		if err == nil {
			err = e.checkOwnership(f)
		}
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// spare leaves a file its rows, from the next search on.
func (e *erasure) spare(url string) { e.set.of(url).spared = true }

// search finds the data files that have rows to erase.
func (e *erasure) search(ctx context.Context) error {
	e.whole, e.mixed, e.rows, e.otherRows = nil, nil, 0, 0
	candidates, err := e.candidates(ctx)
	if err != nil {
		return err
	}
	group, ctx := e.workers(ctx)
	for _, files := range bundle(candidates) {
		group.Go(func() error {
			reader := datafile.NewReader(e.Table.Data, e.pathFields, e.head.Properties)
			for _, a := range files {
				if err := e.count(ctx, reader, a); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// candidates are the data files that may have rows of the set's files.
func (e *erasure) candidates(ctx context.Context) (candidates []delta.Add, err error) {
	for a, err := range e.head.Files(ctx) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(e.pathFields.Fields, func(f schema.Field) bool { return e.mayHave(a, f.PhysicalName()) }) {
			candidates = append(candidates, slim(a))
		}
	}
	return candidates, nil
}

// mayHave rules a data file out by its statistics, if they show that all its rows name other files.
func (e *erasure) mayHave(a delta.Add, physicalName string) bool {
	var stats struct{ MinValues, MaxValues, NullCount map[string]json.RawMessage }
	var least, most string
	if json.Unmarshal([]byte(a.Stats), &stats) != nil || string(stats.NullCount[physicalName]) != "0" ||
		json.Unmarshal(stats.MinValues[physicalName], &least) != nil || json.Unmarshal(stats.MaxValues[physicalName], &most) != nil {
		return true
	}
	return least == "" || e.set.mayBeBetween(least, most)
}

func (e *erasure) count(ctx context.Context, reader *datafile.Reader, a delta.Add) error {
	var matches, total int64
	matcher := rowMatcher{set: &e.set}
	for rows, err := range reader.Batches(ctx, a) {
		if err != nil {
			return err
		}
		total += int64(rows.Rows)
		paths := pathsOf(rows, e.pathFields)
		e.mu.Lock()
		for range rows.Rows {
			if path := paths.next(); path == nil {
				e.unnamed = true
			} else if m := matcher.erased(path); m != nil {
				m.found++
				matches++
			}
		}
		e.mu.Unlock()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.rows += matches; matches {
	case 0:
	case total:
		e.whole = append(e.whole, a)
	default:
		e.mixed, e.otherRows = append(e.mixed, a), e.otherRows+total-matches
	}
	return nil
}

func (e *erasure) files() []delta.Add { return slices.Concat(e.whole, e.mixed) }

// copyOthers writes the rows that share a data file with those being erased.
func (e *erasure) copyOthers(ctx context.Context, b *table.Batch) ([]table.DataFile, error) {
	bundles := bundle(e.mixed)
	written := make([][]table.DataFile, len(bundles))
	group, ctx := e.workers(ctx)
	for i, files := range bundles {
		group.Go(func() (err error) {
			written[i], err = e.write(ctx, b, e.head, e.typ, func(add func(*column.Batch) error) error {
				reader, others := datafile.NewReader(e.Table.Data, e.typ, e.head.Properties), column.NewBatch(e.typ, nil)
				for _, a := range files {
					for rows, err := range reader.Batches(ctx, a) {
						if err == nil {
							err = add(e.without(rows, others))
						}
						if err != nil {
							return err
						}
					}
				}
				return nil
			})
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(written...), err
}

// without fills others with the rows of a batch that are not being erased.
func (e *erasure) without(rows, others *column.Batch) *column.Batch {
	others.Truncate(0)
	cursor, paths, matcher, from := rows.Cursor(), pathsOf(rows, e.pathFields), rowMatcher{set: &e.set}, 0
	for row := range rows.Rows {
		if matcher.erased(paths.next()) != nil {
			if from < row {
				cursor.CopyTo(others, from, row)
			}
			from = row + 1
		}
	}
	if from == 0 {
		return rows
	}
	cursor.CopyTo(others, from, rows.Rows)
	return others
}
