package parquetin

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// ShreddedPart is the member in which a shredded variant has the values that it has moved to typed columns.
const ShreddedPart = "typed_value"

// Shredded is the error for a column that is a shredded variant.
func Shredded(path string) error {
	return fmt.Errorf("column %s is a shredded VARIANT, which Silt does not read: "+
		"write the file without shredding (in Spark, set spark.sql.variant.writeShredding.enabled to false)", path)
}

// variant reads a group that is annotated as one. Writers put its two parts in either order.
func (w *schemaWalk) variant(group element, p position) schema.Type {
	if group.children != len(column.VariantParts) || len(w.rest) < group.children || !areVariantParts(w.rest[0], w.rest[1]) {
		t := w.structOf(group, p)
		if t.Index(ShreddedPart) < 0 && w.err == nil {
			w.err = damaged("column %s is marked as a VARIANT, and lacks its metadata or its value", p.path)
		}
		if w.shredded == "" {
			w.shredded = p.path
		}
		return t
	}
	for range column.VariantParts {
		part, at := w.next(), p
		if part.repetition == format.Optional {
			at.def, at.nullKeys = p.def+1, append(slices.Clip(p.nullKeys), p.def)
		}
		part.logical = logical{}
		w.scalar(part, at)
	}
	if parts := w.leaves[len(w.leaves)-len(column.VariantParts):]; parts[0].name != column.VariantParts[0] {
		slices.Reverse(parts)
	}
	return schema.Of(schema.Variant)
}

func areVariantParts(a, b element) bool {
	isPart := func(e element) bool {
		return e.scalar && e.physical == format.ByteArray && e.repetition != format.Repeated && slices.Contains(column.VariantParts[:], e.name)
	}
	return isPart(a) && isPart(b) && a.name != b.name
}
