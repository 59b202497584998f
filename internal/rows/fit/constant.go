package fit

import (
	"bytes"
	"fmt"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
)

// Constant is a value that every row of a file gets: a fact about the file, or a key=value folder.
type Constant struct {
	Column string
	// Value is a scalar, named as the source names it.
	Value value.Node
}

type constant struct {
	value value.Value
	slot  *slot
	leaf  *column.Leaf
	// stored is nil for a null or a misfit.
	stored []byte
}

func (ft *Fitter) setConstants(given []Constant) error {
	for _, c := range ft.constants {
		if c.slot != nil {
			c.slot.constant = nil
		}
	}
	ft.constants, ft.misfitFolders = ft.constants[:0], ft.misfitFolders[:0]
	for _, g := range given {
		node := ft.column(g.Column)
		g.Value.Size = 1
		if g.Value.Name != nil && g.Value.Kind != value.Null && ft.root.names.child(g.Value.Name).isHashed() {
			g.Value.Kind, g.Value.Text = value.String, bytes.Clone(ft.Hash(g.Value.Text))
		}
		c := &constant{value: value.Value{g.Value}, slot: ft.slots[node], leaf: node.Leaf}
		ft.constants = append(ft.constants, c)
		fits := c.leaf != nil && c.convert()
		switch {
		case c.slot != nil:
			c.slot.constant = c
			if !fits {
				ft.misfitFolders = append(ft.misfitFolders, c)
			}
		case !fits:
			return fmt.Errorf("column %s is %s, which can't hold %q: name another in --metadata-columns", g.Column, node.Field.Type, g.Value.Text)
		}
	}
	return nil
}

// convert learns the stored form by appending the value to a leaf of its own.
func (c *constant) convert() bool {
	leaf := c.leaf.Blank()
	// Rounded counts as a fit: month=03 is meant as a number, and the file's path keeps its spelling.
	fit := leaf.Append(c.value.Kind(), c.value.Text(), 0, 0)
	if leaf.Count() > 0 {
		c.stored = leaf.At(0)
	}
	return fit != column.Misfit
}

// stamp gives the batch's last rows their constants.
func (ft *Fitter) stamp(rows int) {
	if rows == 0 {
		return
	}
	for _, c := range ft.constants {
		if c.stored != nil {
			c.leaf.AppendRun(c.stored, ft.batch.Rows-rows, rows)
		}
	}
}
