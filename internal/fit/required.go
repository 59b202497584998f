package fit

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/schema"
)

// requirement is a NOT NULL column.
type requirement struct {
	node *column.Node
	path []string
}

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
			found = append(found, requirement{child, below})
		}
		found = append(found, requirements(child, below)...)
	}
	return found
}

// CheckRequired fails if one of the batch's last rows has a null in a NOT NULL column.
func (p *Plan) CheckRequired(rows int) error {
	for _, r := range p.required {
		leaf := r.node.Leaves[0]
		leaf.Pad(p.batch.Rows)
		for i, left := len(leaf.Def)-1, rows; left > 0; i-- {
			if leaf.Def[i] == r.node.Def-1 {
				return fmt.Errorf("column %s is NOT NULL, and a record has no value that fits it: mend the file, or drop the constraint", schema.FormatPath(r.path))
			}
			if leaf.MaxRep == 0 || leaf.Rep[i] == 0 {
				left--
			}
		}
	}
	return nil
}
