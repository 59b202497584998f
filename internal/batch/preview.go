package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/silt/silt/internal/cdc"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// Preview is what a load would do.
type Preview struct {
	// Result has no data files.
	Result
	Type schema.Type
	// Columns are the leaves of Type, in order.
	Columns []Column
	// Rows are the first rows, sealed.
	Rows *column.Batch
	// Stop, if set, is how the load would end. The rest then shows the schema that it had reached.
	Stop *NewColumnsError
}

// Column says why a leaf has its type.
type Column struct{ Path, Type, Why string }

// Preview reads a batch as Load does, and stores and writes nothing.
func (l *Loader) Preview(ctx context.Context, request Request, rows int) (*Preview, error) {
	b, err := l.newBatch(request)
	if err != nil {
		return nil, err
	}
	b.dry = true
	p := &Preview{}
	if err := b.run(ctx); err != nil && !errors.As(err, &p.Stop) {
		return nil, err
	}
	b.checkNames(ctx)
	p.Result, p.Type = *b.result(), b.layout.table
	p.Columns = b.explainColumns(nil, p.Type, nil)
	p.Rows, err = b.firstRows(ctx, rows)
	return p, err
}

func (b *batch) explainColumns(dst []Column, t schema.Type, path []string) []Column {
	below := func(name string) []string { return append(slices.Clip(path), name) }
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			dst = b.explainColumns(dst, f.Type, below(f.Name))
		}
		return dst
	case schema.Array:
		return b.explainColumns(dst, *t.Element, below("element"))
	case schema.Map:
		return b.explainColumns(b.explainColumns(dst, *t.Key, below("key")), *t.Element, below("value"))
	default:
		return append(dst, Column{schema.FormatPath(path), t.String(), b.why(path)})
	}
}

func (b *batch) why(path []string) string {
	has := func(t schema.Type) bool { return t.At(path) != nil }
	name := schema.FormatPath(path)
	switch {
	case has(b.own), has(cdc.Columns(b.config.Options)):
		return "added by Silt"
	case b.layout.shaping.Formula(path[0]) != "":
		return "computed as " + b.layout.shaping.Formula(path[0])
	case has(b.captures):
		return "from --path-pattern"
	case has(b.table):
		return "the table has it"
	case path[0] == b.config.Options.Schema.SingleVariantColumn:
		return "given by --single-variant-column"
	case has(b.given) && b.config.Options.Schema.Pinned != "":
		return "given by --schema"
	case has(b.given):
		return "given by --schema-hints"
	case slices.Contains(b.folders, path[0]):
		return "from key=value folders"
	case b.inferred != nil && b.inferred.Why[name] != "":
		return string(b.inferred.Why[name])
	}
	for _, c := range b.evolved {
		if added, err := schema.ParsePath(c.Column); err == nil && len(added) <= len(path) && slices.Equal(added, path[:len(added)]) {
			return "new in " + c.File
		}
	}
	return "the schema store has it"
}

// collector is the sink of a pass that keeps its first rows in memory.
type collector struct {
	rows  *column.Batch
	limit int
}

func (c collector) Add(rows *column.Batch, _ ...int) error {
	rows.Seal()
	// A keyed table's rows come with more columns, and a delete is no row.
	deletes := order.ValuesOf(rows.Root.Children, order.DeletesColumn)
	cursor := rows.FirstColumns(len(c.rows.Root.Children)).Cursor()
	for row := 0; row < rows.Rows && c.rows.Rows < c.limit; row++ {
		if stored := deletes.At(row); stored == nil || stored[0] == 0 {
			cursor.CopyTo(c.rows, row, row+1)
		}
	}
	return nil
}
func (collector) Shrink()       {}
func (collector) Finish() error { return nil }

func (b *batch) firstRows(ctx context.Context, rows int) (*column.Batch, error) {
	first, plan := column.NewBatch(b.layout.table, b.rules), b.plan()
	plan.NewSink = func() decode.Sink { return collector{first, rows} }
	for _, f := range filter(b.files, func(f *file) bool { return f.Wanted && f.loaded() }) {
		if first.Rows >= rows {
			break
		}
		// Any number of rows that are not shown may come before the first that is.
		left := f.Shaped.Filtered + f.Shaped.Dropped + f.Shaped.Deletes
		if left > 0 && left == f.Rows {
			continue
		}
		f.RowLimit, f.Whole = int64(rows-first.Rows)+left, true
		if _, err := plan.Run(ctx, []decode.File{f.File}, 1); err != nil {
			return nil, err
		}
	}
	return first, nil
}
