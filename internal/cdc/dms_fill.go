package cdc

import (
	"errors"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// fullTarget is a Target with all that a fast path may ask of one.
type fullTarget interface {
	format.Target
	format.Excluder
	format.Hasher
}

// opTarget has a fast path store Op in the column of Silt's own.
type opTarget struct {
	fullTarget
	op *column.Node
}

func (t opTarget) Child(parent *column.Node, name []byte) *column.Node {
	if parent == t.Batch().Root && string(name) == dmsOp {
		return t.op
	}
	return t.fullTarget.Child(parent, name)
}

// Fill implements format.Filler. It keeps the format's fast path for full loads, which hold most of the rows, and to which only constants are added.
func (d *dms) Fill(t format.Target) int {
	filler, isFiller := d.Reader.(format.Filler)
	target, isFull := t.(fullTarget)
	if !isFiller || !isFull || !d.file.fullLoad || d.layout.renamed || d.failure != nil {
		return 0
	}
	batch := t.Batch()
	own := func(name []byte, kind schema.Kind) *column.Node {
		if node := t.Child(batch.Root, name); node != nil && node.Field.Type.Kind == kind {
			return node
		}
		return nil
	}
	op, sequence, phase := own(opName, schema.String), own(sequenceName, schema.String), own(phaseName, schema.Integer)
	if op == nil || sequence == nil || d.row.hasPhase && phase == nil || d.hasOwnName() {
		return 0
	}
	first, firstOp := batch.Rows, op.Leaf.Count()
	rows := filler.Fill(opTarget{target, op})
	repeat := func(node *column.Node, kind value.Kind, text []byte) {
		node.Pad(first)
		for range rows {
			node.Leaf.Append(kind, text, 0, 0)
		}
	}
	repeat(sequence, value.String, d.file.sequence)
	if d.row.hasPhase {
		repeat(phase, value.Integer, d.file.phase())
	}
	if d.layout.op < 0 {
		repeat(op, value.String, d.file.op)
	} else if !allInserts(op.Leaf, firstOp, rows) {
		d.failure = errors.New(d.badOp())
	}
	return rows
}

// hasOwnName reports a source column with the name of one of Silt's own, which only the general path can rescue.
func (d *dms) hasOwnName() bool {
	for _, f := range d.layout.columns {
		if d.own.Index(f.Name) >= 0 {
			return true
		}
	}
	return false
}

func allInserts(op *column.Leaf, from, rows int) bool {
	for i := from; i < from+rows; i++ {
		if i >= op.Count() || string(op.At(i)) != dmsInsert {
			return false
		}
	}
	return true
}
