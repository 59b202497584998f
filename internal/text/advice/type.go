package advice

import "github.com/silt/silt/schema"

// Type is the type to advise for a column, when some of its misfits need one type and some another.
// It is Widest, but that numbers stay numbers where only a double takes them all.
func Type(a, b schema.Type) schema.Type {
	if a.Kind == schema.Double && b.Kind == schema.Decimal || a.Kind == schema.Decimal && b.Kind == schema.Double {
		return schema.Of(schema.Double)
	}
	return schema.Widest(a, b)
}

// CanRetypePartition allows only a type that reads every value of the old one as the log spells it.
// Readers parse the partition values of files that were removed long ago, and fail on one that does not fit.
func CanRetypePartition(from, to schema.Type) bool {
	return to.Equal(from) || to.Kind == schema.String || to.Integral() && schema.CanWiden(from, to)
}
