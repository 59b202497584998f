// Package rule has the words in which a table's format tells a writer what it asks of each row.
package rule

// Kind says what a rule's expression is for.
type Kind string

// The kinds of rule, as messages name them.
const (
	// Check is a condition that must be true of every row.
	Check Kind = "constraint"
	// Generated gives a column's value. A record may have the value too, and must then agree.
	Generated Kind = "generated column"
	// Default gives a column's value in a record that leaves the field out.
	Default Kind = "default of column"
)

// Rule is one demand of a table. Name is the constraint's or the column's, and Expression is Spark SQL.
type Rule struct {
	Kind             Kind
	Name, Expression string
}

func (r Rule) String() string { return "the table's " + string(r.Kind) + " " + r.Name }
