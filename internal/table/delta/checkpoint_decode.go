package delta

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Every engine gives a checkpoint other columns, other nullability and other
// names inside its lists and maps. So each leaf is bound by its path alone to
// the field of action that has that JSON name, and the rest are never read.

// leaf is a bound column of a checkpoint.
type leaf struct {
	column *parquet.Column
	// fields leads from an action to the field; it is nil for a parsed statistic.
	fields []int
}

func bindLeaves(column *parquet.Column, leaves []leaf) []leaf {
	if !column.Leaf() {
		for _, child := range column.Columns() {
			leaves = bindLeaves(child, leaves)
		}
		return leaves
	}
	if isParsedStat(column) {
		return append(leaves, leaf{column: column})
	}
	var fields []int
	t := reflect.TypeFor[action]()
	for _, name := range column.Path() {
		i := slices.IndexFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return tag == name
		})
		if i < 0 {
			break
		}
		fields, t = append(fields, i), t.Field(i).Type
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return append(leaves, leaf{column, fields})
		}
	}
	return leaves
}

func decodeActions(file *parquet.File, columns []string, yield func(action) bool) error {
	var leaves []leaf
	for _, name := range columns {
		if column := file.Root().Column(name); column != nil {
			leaves = bindLeaves(column, leaves)
		}
	}
	for i, group := range file.RowGroups() {
		// A leaf that is null throughout says nothing.
		used := slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool {
			chunk := &file.Metadata().RowGroups[i].Columns[l.column.Index()].MetaData
			return chunk.Statistics.NullCount == chunk.NumValues
		})
		if len(used) == 0 {
			continue
		}
		if err := decodeRowGroup(group, used, yield); err != nil {
			return err
		}
	}
	return nil
}

func decodeRowGroup(group parquet.RowGroup, leaves []leaf, yield func(action) bool) error {
	cursors := make([]leafCursor, len(leaves))
	for i, l := range leaves {
		values := parquet.NewColumnChunkValueReader(group.ColumnChunks()[l.column.Index()])
		defer values.Close()
		cursors[i] = leafCursor{source: values, buffer: make([]parquet.Value, 256)}
	}
	for range group.NumRows() {
		var row rowDecoder
		for i, l := range leaves {
			n := 0
			err := cursors[i].nextRow(func(v parquet.Value) {
				row.take(l, v, n)
				n++
			})
			if err != nil {
				return fmt.Errorf("column %s: %w", strings.Join(l.column.Path(), "."), err)
			}
		}
		if a := row.finish(); a != (action{}) && !yield(a) {
			return errStopped
		}
	}
	return nil
}

type leafCursor struct {
	source         parquet.ValueReader
	buffer, unread []parquet.Value
}

// nextRow visits the values of one row, each of which is valid only during its visit.
func (c *leafCursor) nextRow(visit func(parquet.Value)) error {
	for first := true; ; first = false {
		for len(c.unread) == 0 {
			n, err := c.source.ReadValues(c.buffer)
			if c.unread = c.buffer[:n]; n == 0 && err != nil {
				if !first && errors.Is(err, io.EOF) {
					return nil
				}
				return err
			}
		}
		if !first && c.unread[0].RepetitionLevel() == 0 {
			return nil
		}
		visit(c.unread[0])
		c.unread = c.unread[1:]
	}
}

// rowDecoder assembles one action.
type rowDecoder struct {
	action action
	// keys are those of the map being read, whose values come in the next leaf.
	keys  []reflect.Value
	stats parsedStats
}

// take stores the nth value that a leaf has in this row.
func (r *rowDecoder) take(l leaf, v parquet.Value, n int) {
	path := l.column.Path()
	isKey := l.column.MaxRepetitionLevel() > 0 && path[len(path)-1] == "key"
	if isKey && n == 0 {
		r.keys = r.keys[:0]
	}
	if v.IsNull() {
		return
	}
	if l.fields == nil {
		r.stats.set(l.column, v)
		return
	}
	field := reflect.ValueOf(&r.action).Elem()
	for _, i := range l.fields {
		field = allocated(field).Field(i)
	}
	switch {
	case field.Kind() == reflect.Slice:
		field.Set(reflect.Append(field, reflect.ValueOf(string(v.ByteArray()))))
	case field.Kind() != reflect.Map:
		setScalar(field, v)
	case isKey:
		if field.IsNil() {
			field.Set(reflect.MakeMap(field.Type()))
		}
		r.keys = append(r.keys, reflect.ValueOf(string(v.ByteArray())))
		field.SetMapIndex(r.keys[len(r.keys)-1], reflect.Zero(field.Type().Elem()))
	case n < len(r.keys) && !field.IsNil():
		value := reflect.New(field.Type().Elem()).Elem()
		setScalar(value, v)
		field.SetMapIndex(r.keys[n], value)
	}
}

func (r *rowDecoder) finish() action {
	if add := r.action.Add; add != nil && add.Stats == "" {
		add.Stats = r.stats.json()
	}
	return r.action
}

func allocated(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}

func setScalar(field reflect.Value, v parquet.Value) {
	switch field = allocated(field); field.Kind() {
	case reflect.String:
		field.SetString(v.String())
	case reflect.Bool:
		field.SetBool(v.Boolean())
	default:
		field.SetInt(integer(v))
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}
