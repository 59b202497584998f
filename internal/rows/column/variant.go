package column

import (
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// A variant is two runs of bytes, as Parquet's VariantEncoding.md has them: the metadata lists the keys of all its
// objects, and the value is a tree that refers to them by number. Its node has a binary leaf for each, and no Leaf of its own.

// VariantParts names a variant node's children, in order.
var VariantParts = [...]string{"metadata", "value"}

const (
	// maxVariantBytes is the most that Spark 4.0 reads in either part. Spark 4.1 reads more.
	maxVariantBytes = 16 << 20
	// maxVariantDepth is how many objects and arrays Spark's JSON parser lets nest.
	maxVariantDepth = 1000
)

// TypedAs is what a value from a column of some kind must carry to keep its type in a variant. It is nil for most.
func TypedAs(kind schema.Kind) *value.Typed {
	switch kind {
	case schema.Float:
		return value.Float.Typed()
	case schema.Double:
		return value.Double.Typed()
	case schema.Decimal:
		return value.Decimal.Typed()
	}
	return nil
}

func (n *Node) appendVariant(metadata, encoded []byte, rep uint8) {
	n.Leaves[0].AppendStored(metadata, rep)
	n.Leaves[1].AppendStored(encoded, rep)
}

// CheckVariants finds damage in the variants at or below a node. Whoever fills a batch from a file calls it, so that Cursor.Record
// meets none. A variant stores each key once, however often it is used, so maxKeyBytes bounds what its keys come to as JSON.
func (n *Node) CheckVariants(maxKeyBytes int64) error {
	if n.Field.Type.Kind != schema.Variant {
		for _, child := range n.Children {
			if err := child.CheckVariants(maxKeyBytes); err != nil {
				return err
			}
		}
		return nil
	}
	for i := range n.Leaves[0].Count() {
		var d variantDecoder
		if err := d.decode(nil, n.Leaves[0].At(i), n.Leaves[1].At(i)); err != nil {
			return err
		}
		if d.keyBytes > maxKeyBytes {
			return ErrVariantTooLong
		}
	}
	return nil
}

// variant adds the next value of a variant node, which is not null.
func (c *Cursor) variant(b *value.Builder, name []byte, n *Node, places []place) {
	metadata, encoded := n.Leaves[0].At(places[0].value), n.Leaves[1].At(places[1].value)
	for i, p := range places {
		places[i] = place{p.level + 1, p.value + 1}
	}
	d, at := variantDecoder{record: b, text: c.text}, b.Len()
	d.decodeChecked(name, metadata, encoded)
	if c.text = d.text; c.KeepsVariants {
		b.Declare(at, &value.Typed{Form: b.Value()[at:].Form(), Metadata: metadata, Value: encoded})
	}
}

// DecodeVariant returns the value in the two parts of a batch's variant. It lasts until the batch or the builder changes.
func DecodeVariant(b *value.Builder, metadata, encoded []byte) value.Value {
	b.Reset()
	(&variantDecoder{record: b}).decodeChecked(nil, metadata, encoded)
	return b.Value()
}

func (d *variantDecoder) decodeChecked(name, metadata, encoded []byte) {
	if err := d.decode(name, metadata, encoded); err != nil {
		panic("a batch was not checked for " + err.Error())
	}
}
