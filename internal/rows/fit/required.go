package fit

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// requirement is a NOT NULL column.
type requirement struct {
	node *column.Node
	path []string
	// repeated reports that it is inside an array or a map.
	repeated bool
}

// Required are the NOT NULL columns of one batch.
type Required []requirement

// RequiredIn finds them.
func RequiredIn(b *column.Batch) Required { return requirements(b.Root, nil) }

func requirements(node *column.Node, path []string) []requirement {
	var found []requirement
	for i, child := range node.Children {
		if node.Field.Type.Kind == schema.Map && i == 0 {
			continue
		}
		below := path
		if child.Field.Name != "" {
			below = append(slices.Clone(path), child.Field.Name)
		}
		if child.Field.Required && len(child.Leaves) > 0 {
			found = append(found, requirement{child, below, node.Rep > 0})
		}
		found = append(found, requirements(child, below)...)
	}
	return found
}

// NullError is a row with a null in a NOT NULL column.
type NullError struct {
	Column string
	// RowsAfter counts the batch's rows after it.
	RowsAfter int
	// Corrupt reports that the row stands for a record that did not parse.
	Corrupt bool
}

func (e *NullError) Error() string {
	return fmt.Sprintf("column %s is NOT NULL, and a record has no value that fits it", e.Column)
}

// CheckRequired returns a *NullError for the first of the batch's last rows that has a null in a NOT NULL column.
func (ft *Fitter) CheckRequired(rows int) error {
	first, corrupt := ft.required.FirstNull(ft.batch, rows, nil), ft.endsCorrupt
	if ft.endsCorrupt = false; first == nil {
		return nil
	}
	first.Corrupt = corrupt
	return first
}

// FirstNull finds the first of their batch's last rows that has a null in one of them, or returns nil.
// It passes over the rows that are exempt, which are counted from the last. exempt may be nil.
func (required Required) FirstNull(b *column.Batch, rows int, exempt func(rowsAfter int) bool) (first *NullError) {
	for _, r := range required {
		leaf := r.node.Leaves[0]
		leaf.Pad(b.Rows)
		for i, after := len(leaf.Def)-1, 0; after < rows; i-- {
			if r.brokenBy(leaf.Def[i]) && (first == nil || after > first.RowsAfter) && (exempt == nil || !exempt(after)) {
				first = &NullError{Column: schema.FormatPath(r.path), RowsAfter: after}
			}
			if leaf.MaxRep == 0 || leaf.Rep[i] == 0 {
				after++
			}
		}
	}
	return first
}

// brokenBy takes a definition level. To Delta a field of a null struct is null too, but an empty array has no element to be null.
func (r requirement) brokenBy(def uint8) bool {
	return def == r.node.Def-1 || def < r.node.Def && !r.repeated
}
