// Package order turns a row's key, and its sequence, into bytes that compare as their values do.
package order

import (
	"fmt"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// Columns are the key and sequence columns of one schema.
type Columns struct{ Keys, Sequence []schema.Field }

// Index is the position of the top-level column that a name in --keys or --sequence-by means, or -1.
func Index(t schema.Type, name string) int {
	name = strings.Trim(name, "`")
	if i := t.Find(name); i >= 0 {
		return i
	}
	return t.Index(schema.CleanName(name))
}

// Find looks the columns up. Its errors are usage errors.
func Find(t schema.Type, keys, sequence []string) (c Columns, err error) {
	if c.Keys, err = find(t, "--keys", keys); err != nil {
		return c, err
	}
	for _, f := range c.Keys {
		if kind := f.Type.Kind; kind == schema.Float || kind == schema.Double {
			return c, options.Usagef("--keys: %s is %s, in which two keys can round to one. Give it an exact type, as with %s",
				f.Name, f.Type, display.Command("--schema-hints", schema.FormatPath([]string{f.Name})+" STRING"))
		}
	}
	c.Sequence, err = find(t, "--sequence-by", sequence)
	return c, err
}

func find(t schema.Type, flag string, names []string) (fields []schema.Field, err error) {
	for _, name := range names {
		i := Index(t, name)
		if i < 0 {
			return nil, options.Usagef("%s: the table has no column %s", flag, name)
		}
		f := t.Fields[i]
		if !f.Type.Scalar() || !f.Type.Writable() {
			return nil, options.Usagef("%s: %s is %s, and not one plain value. Make a column of the value with --column, and name that", flag, f.Name, f.Type)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// Has reports whether a column is one of them.
func (c Columns) Has(name string) bool {
	return schema.StructOf(c.Keys...).Index(name) >= 0 || schema.StructOf(c.Sequence...).Index(name) >= 0
}

// Unusable is what keeps a row from being a change. Flag is the option that names Column, if one does.
type Unusable struct {
	Flag, Column string
	Fault        Fault
}

// Fault is what is wrong with a value.
type Fault uint8

// The faults.
const (
	// Missing is a null, or a value that has no place in an order, such as NaN.
	Missing Fault = iota
	// Misspelled is text whose order can't be told, such as 03/04/2026.
	Misspelled
	// Rescued is a value that did not go into its column as the file had it.
	Rescued
	// Shifted is a row with more cells than its header, so that any of its values may be another column's.
	Shifted
)

func (u *Unusable) Error() string {
	switch u.Fault {
	case Misspelled:
		return fmt.Sprintf("has a date or number in column %s, of %s, that can't be put in order as text", u.Column, u.Flag)
	case Shifted:
		return "has more cells than the header, so nobody can tell which change it is"
	case Rescued:
		return fmt.Sprintf("has a value for %s that does not go into its column as it stands, so nobody can tell which change it is", u.Column)
	}
	return fmt.Sprintf("has no value that fits column %s, of %s", u.Column, u.Flag)
}

// Values reads a top-level scalar column of a sealed batch. Rows must be asked for in ascending order.
type Values struct {
	leaf *column.Leaf
	// dense reports that no row is null. Otherwise value counts the values before row.
	dense      bool
	row, value int
}

// ValuesOf reads the column of a name. If there is none, every row is null.
func ValuesOf(columns []*column.Node, name string) Values {
	for _, n := range columns {
		if n.Field.Name == name && n.Leaf != nil {
			return Values{leaf: n.Leaf, dense: n.Leaf.Count() == len(n.Leaf.Def)}
		}
	}
	return Values{}
}

// At returns a row's stored value, or nil for a null.
func (v *Values) At(row int) []byte {
	switch l := v.leaf; {
	case v.dense:
		return l.At(row)
	case l == nil || l.Def[row] != l.MaxDef:
		return nil
	}
	for ; v.row < row; v.row++ {
		if v.leaf.Def[v.row] == v.leaf.MaxDef {
			v.value++
		}
	}
	return v.leaf.At(v.value)
}

// Reader reads the keys and sequences of one batch after another. It belongs to one goroutine.
type Reader struct {
	Columns
	keys, sequence []Values
	ranker
}

// NewReader returns a reader with no batch.
func (c Columns) NewReader() *Reader {
	return &Reader{Columns: c, keys: make([]Values, len(c.Keys)), sequence: make([]Values, len(c.Sequence)), ranker: newRanker()}
}

// Start takes the top-level columns of a sealed batch. Its rows must then be asked for in ascending order.
func (r *Reader) Start(columns []*column.Node) {
	for i, f := range r.Keys {
		r.keys[i] = ValuesOf(columns, f.Name)
	}
	for i, f := range r.Sequence {
		r.sequence[i] = ValuesOf(columns, f.Name)
	}
}
