// Package datafile reads and writes the Parquet files of a table, under the table's schema.
package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/reshape"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// What a table already holds is not subject to the limits on sources.
var limits = parquetin.Limits{RowBytes: 1 << 30, Depth: math.MaxInt}

// Reader reads one data file at a time. It belongs to one goroutine.
type Reader struct {
	store   storage.Store
	mapping table.Mapping
	file    *parquetin.Reader
	// own has the columns that a file lacks, and live the rows that a deletion vector leaves.
	own, live *column.Batch
	members   map[*column.Node]map[string]*column.Node
	found     map[*column.Node]bool
}

// NewReader reads files under a table's schema, or under some of its top-level fields: only those are fetched.
func NewReader(store storage.Store, t schema.Type, mapping table.Mapping) *Reader {
	rules := &column.Rules{}
	return &Reader{
		store: store, mapping: mapping, file: parquetin.NewReader(limits),
		own: column.NewBatch(t, rules), live: column.NewBatch(t, rules), members: map[*column.Node]map[string]*column.Node{},
	}
}

// Fetching lowers how much of a row group the reader fetches at once. It must come before any reading.
func (r *Reader) Fetching(bytes int64) *Reader {
	lower := limits
	lower.FetchBytes = bytes
	r.file = parquetin.NewReader(lower)
	return r
}

// File is an open data file. It lasts until its reader opens another.
type File struct {
	reader     *Reader
	file       table.DataFile
	projection *reshape.Projection
	batch      *column.Batch
	// constants are the leaves of partition columns that are not null, with their values.
	constants map[*column.Leaf][]byte
}

// Open reads a file's footer. The context serves for its rows too.
func (r *Reader) Open(ctx context.Context, file table.DataFile) (*File, error) {
	f := &File{reader: r, file: file, constants: map[*column.Leaf][]byte{}}
	err := file.Unreachable
	if err == nil {
		err = r.file.Open(stores.ReaderAt(ctx, r.store, file.Key, ""), file.Size)
	}
	if err == nil {
		err = f.relate()
	}
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *File) explain(err error) error { return fmt.Errorf("data file %s: %w", f.file.Key, err) }

// relate finds a source for each column: the log for a partition column, else the file, else nulls.
// In Iceberg the file comes first. It lacks a partition column only if it was taken over from a Hive table.
func (f *File) relate() error {
	r := f.reader
	root := r.own.Root
	r.found = map[*column.Node]bool{}
	var fault error
	var mapped map[int][]string
	match := func(parent *column.Node, field schema.Field) *column.Node {
		n := r.member(parent, field)
		if f.file.MappedNames != nil && !hasID(field) {
			if mapped == nil && fault == nil {
				mapped, fault = f.file.MappedNames()
			}
			n = mappedMember(parent, field, mapped)
		}
		if n == nil {
			return nil
		}
		if _, partition := f.file.Partition[fieldmeta.PhysicalName(n.Field)]; partition && parent == root && !r.mapping.Strict {
			return nil
		}
		if isShredded(field.Type, n.Field.Type) {
			fault = parquetin.Shredded(n.Field.Name)
		}
		r.found[n] = true
		return n
	}
	r.file.Select(func(top *column.Node) bool { return match(root, top.Field) != nil })
	f.projection = reshape.New(r.file.Batch(), root, reshape.Table, func(parent *column.Node, field schema.Field) (*column.Node, bool) {
		return match(parent, field), true
	})
	if fault != nil {
		return fault
	}

	children := slices.Clone(root.Children)
	for i, at := range f.projection.Columns {
		children[at] = f.projection.View.Root.Children[i]
	}
	f.batch = &column.Batch{Root: &column.Node{Field: root.Field, Children: children}}
	for i, child := range children {
		f.batch.Root.Leaves = append(f.batch.Root.Leaves, child.Leaves...)
		if text := f.file.Partition[fieldmeta.PhysicalName(child.Field)]; text != nil && (*text != "" || r.mapping.Strict) && child.Leaf != nil && !r.found[root.Children[i]] {
			parsed := child.Leaf.Blank()
			if parsed.Append(value.Text, []byte(*text), 0, 0) != column.Exact || parsed.Count() == 0 {
				return fmt.Errorf("its partition value %q is not a %s", *text, child.Field.Type)
			}
			f.constants[child.Leaf] = parsed.At(0)
		}
	}
	return nil
}

// isShredded reports that a file keeps parts of a table's variant, alone or in arrays and maps, in typed columns.
func isShredded(inFile, inTable schema.Type) bool {
	if inFile.Element != nil && inTable.Element != nil {
		return isShredded(*inFile.Element, *inTable.Element)
	}
	return inTable.Kind == schema.Variant && inFile.Index(parquetin.ShreddedPart) >= 0
}

// member finds the table's field for a file's: by id under that kind of column mapping, and else by name in any case.
func (r *Reader) member(parent *column.Node, field schema.Field) *column.Node {
	byID := func(id int, _ bool) string { return fmt.Sprint("id ", id) }
	byName := func(name string) string { return "name " + strings.ToLower(name) }
	members := r.members[parent]
	if members == nil {
		members = map[string]*column.Node{}
		for _, child := range parent.Children {
			members[byID(fieldmeta.ID(child.Field))], members[byName(fieldmeta.PhysicalName(child.Field))] = child, child
		}
		r.members[parent] = members
	}
	if id, ok := parquetin.FieldID(field); ok && r.mapping.ByID {
		return members[byID(id, ok)]
	}
	return members[byName(field.Name)]
}

func hasID(field schema.Field) bool {
	_, has := parquetin.FieldID(field)
	return has
}

// mappedMember finds the table's field that has a file's name among its mapped ones.
func mappedMember(parent *column.Node, field schema.Field, mapped map[int][]string) *column.Node {
	for _, child := range parent.Children {
		if id, _ := fieldmeta.ID(child.Field); slices.Contains(mapped[id], field.Name) {
			return child
		}
	}
	return nil
}

// Has reports whether the file itself has a column, at a path of the table's names and element, key or value.
func (f *File) Has(path []string) bool {
	n := f.reader.own.Root
	for _, step := range path {
		at := len(n.Children) - 1
		switch {
		case n.Field.Type.Kind == schema.Struct:
			at = slices.IndexFunc(n.Children, func(c *column.Node) bool { return f.reader.found[c] && strings.EqualFold(c.Field.Name, step) })
		case step == "key":
			at = min(at, 0)
		}
		if at < 0 {
			return false
		}
		n = n.Children[at]
	}
	return true
}

// Batches yields the rows that are not deleted, once. A batch is sealed, must not be changed, and lasts until the next.
func (f *File) Batches(ctx context.Context) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		var deleted *roaring64.Bitmap
		var err error
		if f.file.Logged != nil {
			deleted, err = f.file.Logged.DeletedRows(ctx)
		}
		position := int64(0)
		for err == nil {
			if err = f.read(ctx); err != nil {
				break
			}
			if b := f.without(deleted, position); b.Rows > 0 && !yield(b, nil) {
				return
			}
			position += int64(f.batch.Rows)
		}
		if !errors.Is(err, errEnd) {
			yield(nil, f.explain(err))
		} else if rows, known := f.file.Stats.Rows(); known && rows != position {
			yield(nil, f.explain(fmt.Errorf("it has %d rows, and the table's log says %d", position, rows)))
		}
	}
}

// errEnd is not io.EOF, which a store's error may wrap.
var errEnd = errors.New("the file has no more rows")

func (f *File) read(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.reader.file.Read(); err == io.EOF {
		return errEnd
	} else if err != nil {
		return err
	}
	if f.projection.Update(); len(f.projection.Declined) > 0 {
		return errors.New("it has values that do not fit the table's schema")
	}
	if err := f.projection.CheckVariants(limits.RowBytes); err != nil {
		return fmt.Errorf("it has %w", err)
	}
	f.batch.Rows = f.projection.View.Rows
	for _, leaf := range f.reader.own.Root.Leaves {
		leaf.Reset()
	}
	for leaf, stored := range f.constants {
		leaf.AppendRun(stored, 0, f.batch.Rows)
	}
	f.batch.Seal()
	return nil
}

// without drops the deleted rows of the batch, whose first is at a position in the file.
func (f *File) without(deleted *roaring64.Bitmap, position int64) *column.Batch {
	if deleted == nil {
		return f.batch
	}
	live, cursor, from := f.reader.live, f.batch.Cursor(), 0
	live.Truncate(0)
	for row := range f.batch.Rows + 1 {
		if row == f.batch.Rows || deleted.Contains(uint64(position)+uint64(row)) {
			if from < row {
				cursor.CopyTo(live, from, row)
			}
			from = row + 1
		}
	}
	return live
}

// Batches opens a file and yields its batches.
func (r *Reader) Batches(ctx context.Context, file table.DataFile) iter.Seq2[*column.Batch, error] {
	f, err := r.Open(ctx, file)
	if err != nil {
		return func(yield func(*column.Batch, error) bool) { yield(nil, err) }
	}
	return f.Batches(ctx)
}

// Records yields a file's rows as objects under the table's names. Each lasts until the next.
func (r *Reader) Records(ctx context.Context, file table.DataFile) iter.Seq2[value.Value, error] {
	return func(yield func(value.Value, error) bool) {
		var builder value.Builder
		for b, err := range r.Batches(ctx, file) {
			if err != nil {
				yield(nil, err)
				return
			}
			cursor := b.Cursor()
			for row := range b.Rows {
				if !yield(cursor.Record(&builder, row), nil) {
					return
				}
			}
		}
	}
}

// CheckRewrite refuses a type with a column whose values a reader would leave out.
func CheckRewrite(t schema.Type) error {
	for _, f := range t.Fields {
		if f.Type.Kind == schema.Opaque {
			return refusal.Errorf("Silt can't rewrite this table's files: it does not read column %s, whose type is %s", f.Name, f.Type.Spelling)
		}
		if err := CheckRewrite(f.Type); err != nil {
			return err
		}
	}
	for _, inner := range []*schema.Type{t.Key, t.Element} {
		if inner != nil {
			if err := CheckRewrite(*inner); err != nil {
				return err
			}
		}
	}
	return nil
}
