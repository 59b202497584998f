package rewrite

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// Erasure records which data files have the rows of some source files, so that Erase can remove those rows.
type Erasure struct {
	Rewriter
	head *table.Head
	typ  schema.Type
	// pathFields are the table's file-path columns.
	pathFields schema.Type
	namesakes  map[*setFile]namesakes

	mu  sync.Mutex
	set fileSet
	// whole are the data files with only rows to erase, and Mixed those with other rows too.
	// Rows counts the rows to erase, and OtherRows the other rows in Mixed.
	whole, Mixed    []table.DataFile
	Rows, OtherRows int64
	// unnamed reports that some row of the table names no file.
	unnamed bool
}

func (r Rewriter) newErasure(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (e *Erasure, err error) {
	e = &Erasure{Rewriter: r, head: head}
	if err = e.enlist(ctx, files); err != nil || len(e.set.files) == 0 {
		return e, err
	}
	e.typ, err = SchemaOf(head)
	if e.pathFields = r.PathColumns(head, e.typ); err == nil && len(e.pathFields.Fields) == 0 {
		err = refusal.Errorf("a file's rows can't be replaced or unloaded, because the table has no column that says which file a row came from: " +
			"that takes file_path in --metadata-columns, from the first load on")
	}
	return e, err
}

// FindRows finds the table's rows that came from some source files, and refuses if it can't be sure of having found just those.
// It iterates over files twice, and does not keep the entries in memory.
func (r Rewriter) FindRows(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (*Erasure, error) {
	e, err := r.newErasure(ctx, head, files)
	if err != nil || len(e.set.files) == 0 {
		return e, err
	}
	if err := Check(head, e.typ); err != nil {
		return nil, err
	}
	if err := e.Search(ctx); err != nil {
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

// Spare keeps a source file's rows in the table after all. Call Search again before Erase.
func (e *Erasure) Spare(url string) { e.set.of(url).spared = true }

// Search finds the data files that have rows to erase.
func (e *Erasure) Search(ctx context.Context) error {
	e.whole, e.Mixed, e.Rows, e.OtherRows = nil, nil, 0, 0
	candidates, err := e.candidates(ctx)
	if err != nil {
		return err
	}
	_, err = InBundles(ctx, e.Pool, candidates, func(ctx context.Context, files []table.DataFile) (_ struct{}, err error) {
		reader := datafile.NewReader(e.Table.Data, e.pathFields, e.head.Mapping)
		for i := 0; i < len(files) && err == nil; i++ {
			err = e.count(ctx, reader, files[i])
		}
		return struct{}{}, err
	})
	return err
}

// candidates are the data files that may have rows of the set's files.
func (e *Erasure) candidates(ctx context.Context) (candidates []table.DataFile, err error) {
	for file, err := range e.head.Files(ctx) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(e.pathFields.Fields, func(f schema.Field) bool { return e.mayHave(file, fieldmeta.PhysicalName(f)) }) {
			file.Stats = file.Stats.RowsOnly()
			candidates = append(candidates, file)
		}
	}
	return candidates, nil
}

func (e *Erasure) count(ctx context.Context, reader *datafile.Reader, file table.DataFile) error {
	var matches, total int64
	matcher := rowMatcher{set: &e.set}
	for rows, err := range reader.Batches(ctx, file) {
		if err != nil {
			return err
		}
		total += int64(rows.Rows)
		paths := PathsOf(rows, e.pathFields)
		e.mu.Lock()
		for range rows.Rows {
			if path := paths.Next(); path == nil {
				e.unnamed = true
			} else if m := matcher.erased(path); m != nil {
				m.found++
				matches++
			}
		}
		e.mu.Unlock()
	}
	hasSome := matches > 0
	if !hasSome && file.Marked > 0 {
		var err error
		if hasSome, err = e.hasMarked(ctx, reader, file); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.Rows += matches; {
	case !hasSome:
	case matches == total:
		e.whole = append(e.whole, file)
	default:
		e.Mixed, e.OtherRows = append(e.Mixed, file), e.OtherRows+total-matches
	}
	return nil
}

// hasMarked looks among the rows that a deletion vector hides too, since their values are still in the data file.
func (e *Erasure) hasMarked(ctx context.Context, reader *datafile.Reader, file table.DataFile) (bool, error) {
	file.Logged = nil
	matcher := rowMatcher{set: &e.set}
	for rows, err := range reader.Batches(ctx, file) {
		if err != nil {
			return false, err
		}
		paths := PathsOf(rows, e.pathFields)
		for range rows.Rows {
			if matcher.erased(paths.Next()) != nil {
				return true, nil
			}
		}
	}
	return false, nil
}

// without returns the rows that are not being erased: rows itself if that is all of them, or else a copy in others.
func (e *Erasure) without(rows, others *column.Batch) *column.Batch {
	others.Truncate(0)
	cursor, paths, matcher, from := rows.Cursor(), PathsOf(rows, e.pathFields), rowMatcher{set: &e.set}, 0
	for row := range rows.Rows {
		if matcher.erased(paths.Next()) != nil {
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

// mayHave reports whether a data file may have rows to erase, or rows that name no file, going by a path column's statistics.
func (e *Erasure) mayHave(f table.DataFile, physicalName string) bool {
	least, most, whole := f.Stats.TextBounds(physicalName)
	return !whole || least == "" || e.set.mayBeBetween(least, most)
}

// Erase rewrites the Mixed files without the erased rows. It returns the data files that the commit must remove and add.
func (e *Erasure) Erase(ctx context.Context, tx *table.Transaction) (remove, add []table.DataFile, err error) {
	added, err := InBundles(ctx, e.Pool, e.Mixed, func(ctx context.Context, files []table.DataFile) ([]table.DataFile, error) {
		others := column.NewBatch(e.typ, nil)
		result, err := e.Rewrite(ctx, tx, Job{
			Head: e.head, Files: files, From: e.typ, To: e.typ,
			Edit: func(rows *column.Batch) (*column.Batch, error) { return e.without(rows, others), nil },
		})
		return result.Added, err
	})
	return slices.Concat(e.whole, e.Mixed), slices.Concat(added...), err
}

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
