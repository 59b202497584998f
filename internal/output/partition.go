package output

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/schema"
)

const (
	nullFolder = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is within what file systems allow. A folder is only a courtesy: the value is in the log.
	maxFolderName = 200
)

// partitioning divides a table's columns into those that name a partition and those in its files.
type partitioning struct {
	stored schema.Type
	// storedColumns and keyColumns index a batch's top-level nodes.
	storedColumns, keyColumns []int
}

type partition struct {
	// id tells partitions apart, which a shortened folder name would not.
	id, folder string
	values     map[string]*string
}

// route is the rows of a batch that go to one partition.
type route struct {
	partition partition
	spans     []span
}

type span struct{ from, to int }

// CheckPartitionBy says why a table of a schema can't be partitioned by some columns.
func CheckPartitionBy(t schema.Type, by []string) error {
	_, err := newPartitioning(t, by)
	return err
}

func newPartitioning(t schema.Type, by []string) (partitioning, error) {
	p := partitioning{stored: schema.StructOf()}
	written := schema.StructOf(slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool { return f.Type.Kind == schema.Opaque })...)
	for _, name := range by {
		i := written.Index(name)
		switch {
		case i < 0:
			return p, fmt.Errorf("there is no column %s to partition by: hint it, if it is yet to come", name)
		case written.Fields[i].Type.Nested():
			return p, fmt.Errorf("column %s is %s, and only a scalar can partition a table", name, written.Fields[i].Type)
		case slices.Contains(p.keyColumns, i):
			return p, fmt.Errorf("column %s is named twice as a partition", name)
		}
		p.keyColumns = append(p.keyColumns, i)
	}
	for i, f := range written.Fields {
		if !slices.Contains(p.keyColumns, i) {
			p.storedColumns, p.stored.Fields = append(p.storedColumns, i), append(p.stored.Fields, f)
		}
	}
	if len(p.storedColumns) == 0 {
		return p, errors.New("the table has no column left to store in its files")
	}
	return p, nil
}

// route groups a batch's rows by partition, in the order first met.
func (p *partitioning) route(b *column.Batch) []route {
	if len(p.keyColumns) == 0 {
		return []route{{partition: partition{values: map[string]*string{}}}}
	}
	var routes []route
	var id []byte
	places, next, cells := map[string]int{}, make([]int, len(p.keyColumns)), make([][]byte, len(p.keyColumns))
	for row := range b.Rows {
		id = id[:0]
		for k, i := range p.keyColumns {
			leaf := b.Root.Children[i].Leaf
			if cells[k] = nil; leaf.Def[row] == leaf.MaxDef {
				cells[k] = leaf.At(next[k])
				next[k]++
			}
			id = append(binary.AppendUvarint(id, uint64(len(cells[k]))), cells[k]...)
		}
		place, met := places[string(id)]
		if !met {
			place, places[string(id)] = len(routes), len(routes)
			routes = append(routes, route{partition: p.partition(b, string(id), cells)})
		}
		r := &routes[place]
		if last := len(r.spans) - 1; last >= 0 && r.spans[last].to == row {
			r.spans[last].to++
		} else {
			r.spans = append(r.spans, span{row, row + 1})
		}
	}
	return routes
}

func (p *partitioning) partition(b *column.Batch, id string, cells [][]byte) partition {
	part := partition{id: id, values: map[string]*string{}}
	for k, i := range p.keyColumns {
		field := b.Root.Children[i].Field
		name, folder := field.PhysicalName(), nullFolder
		if part.values[name] = nil; len(cells[k]) > 0 {
			text := partitionValue(field.Type, cells[k])
			part.values[name], folder = &text, escapeFolder(text)
		}
		folder = escapeFolder(name) + "=" + folder
		part.folder += strings.ToValidUTF8(folder[:min(len(folder), maxFolderName)], "") + "/"
	}
	return part
}

// partitionValue spells a value as Delta's log wants it.
func partitionValue(t schema.Type, stored []byte) string {
	_, text := column.Spell(nil, t, stored)
	if t.Kind != schema.Timestamp && t.Kind != schema.TimestampNTZ {
		return string(text)
	}
	seconds, fraction, _ := strings.Cut(strings.TrimSuffix(string(text), "Z"), ".")
	instant := seconds + "." + (fraction + "000000")[:6]
	if t.Kind == schema.TimestampNTZ {
		return strings.Replace(instant, "T", " ", 1)
	}
	return instant + "Z"
}

// escapeFolder escapes as Hive does, and also what Windows forbids in a name.
func escapeFolder(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^<>|`, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
