package schema

// Content is the broad kind of a column's values, such as numbers. The schema store keeps it for string columns, so that
// even without type inference a new field of amounts is not taken for the rename of a column of names.
type Content string

// The kinds of content.
const (
	// Words are text, bytes, or values of mixed kinds.
	Words    Content = ""
	Numbers  Content = "numbers"
	Booleans Content = "booleans"
	Times    Content = "times"
	Objects  Content = "objects"
	Arrays   Content = "arrays"
)

// Content is what the type itself says of its values.
func (t Type) Content() Content {
	switch t.Kind {
	case Byte, Short, Integer, Long, Float, Double, Decimal:
		return Numbers
	case Boolean:
		return Booleans
	case Date, Timestamp, TimestampNTZ:
		return Times
	case Struct, Map:
		return Objects
	case Array:
		return Arrays
	}
	return Words
}
