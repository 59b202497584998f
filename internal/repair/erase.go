package repair

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/datafile"
	"github.com/silt/silt/internal/delta"
	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/state"
	"github.com/silt/silt/internal/table"
)

// Replace returns the change that takes some source files' rows out of a batch's head:
// the data files that hold them, and new ones with the other rows of those.
func (c Config) Replace(ctx context.Context, b *table.Batch, files []state.Entry) (remove []delta.Add, add []table.DataFile, err error) {
	e, err := c.findRows(ctx, b.Head, files)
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
	// path is the position of the file-path column in a batch.
	path int
	// rows counts the rows found of each source file, by its position in urls.
	urls  []string
	index map[string]int
	rows  []int64
	mu    sync.Mutex
	// whole are the data files that have only such rows, and mixed those that have others too.
	whole, mixed []delta.Add
	otherRows    int64
	// unnamed reports that some row of the table names no file.
	unnamed bool
}

// findRows refuses if it can't be sure of having found them all.
func (c Config) findRows(ctx context.Context, head *table.Head, files []state.Entry) (*erasure, error) {
	e := &erasure{Config: c, head: head, index: map[string]int{}, rows: make([]int64, len(files))}
	if len(files) == 0 {
		return e, nil
	}
	var err error
	if e.typ, err = schemaOf(head); err != nil {
		return nil, err
	}
	columns := batchColumns(e.typ)
	if e.path = columns.Index(c.pathColumn()); e.path < 0 || columns.Fields[e.path].Type.Kind != schema.String {
		return nil, refuse("the rows of %s can't be replaced, because the table has no column that says which file a row came from: "+
			"that takes file_path in --metadata-columns, from the first load on", files[0].URL)
	}
	if err := checkRewrite(head, e.typ); err != nil {
		return nil, err
	}
	for _, f := range files {
		e.urls = append(e.urls, f.URL)
	}
	slices.Sort(e.urls)
	for i, url := range e.urls {
		e.index[url] = i
	}
	if err := e.search(ctx, columns.Fields[e.path]); err != nil {
		return nil, err
	}
	for _, f := range files {
		// Fewer rows than were loaded is no fault in itself: they may have been deleted since.
		if found := e.rows[e.index[f.URL]]; found < f.Rows && e.unnamed || found == 0 && f.SchemaVersion == adoptedSchema {
			return nil, refuse("the rows of %s can't be replaced, because not all of them have that path in column %s: "+
				"they were loaded without it, or by something that spells paths another way", f.URL, c.pathColumn())
		}
	}
	return e, nil
}

func (e *erasure) search(ctx context.Context, field schema.Field) error {
	var candidates []delta.Add
	for a, err := range e.head.Files(ctx) {
		if err != nil {
			return err
		}
		if e.mayHave(a, field.PhysicalName()) {
			candidates = append(candidates, slim(a))
		}
	}
	group, ctx := e.workers(ctx)
	for _, files := range bundle(candidates) {
		group.Go(func() error {
			reader := datafile.NewReader(e.Table.Data, schema.StructOf(field), e.head.Properties)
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

// mayHave rules a data file out by its statistics, if they show that all its rows name other files.
func (e *erasure) mayHave(a delta.Add, physicalName string) bool {
	var stats struct{ MinValues, MaxValues, NullCount map[string]json.RawMessage }
	var least, most string
	if json.Unmarshal([]byte(a.Stats), &stats) != nil || string(stats.NullCount[physicalName]) != "0" ||
		json.Unmarshal(stats.MinValues[physicalName], &least) != nil || json.Unmarshal(stats.MaxValues[physicalName], &most) != nil {
		return true
	}
	// Some writers cut a long bound short without raising it.
	i, _ := slices.BinarySearch(e.urls, least)
	return i < len(e.urls) && (e.urls[i] <= most || strings.HasPrefix(e.urls[i], most))
}

func (e *erasure) count(ctx context.Context, reader *datafile.Reader, a delta.Add) error {
	found, matches, total, unnamed := map[int]int64{}, int64(0), int64(0), false
	for rows, err := range reader.Batches(ctx, a) {
		if err != nil {
			return err
		}
		paths := rows.Root.Leaves[0]
		total, unnamed = total+int64(rows.Rows), unnamed || paths.Count() < rows.Rows
		for i := range paths.Count() {
			if at, ok := e.index[string(paths.At(i))]; ok {
				found[at]++
				matches++
			}
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for at, rows := range found {
		e.rows[at] += rows
	}
	switch e.unnamed = e.unnamed || unnamed; matches {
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
	cursor, paths, from := rows.Cursor(), textsOf(rows, e.path), 0
	for row := range rows.Rows {
		if _, erased := e.index[string(paths.next())]; erased {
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
