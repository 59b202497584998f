// Package evolve decides what a schema becomes, given the shapes that were seen in files.
//
// Policy.Infer makes a first schema, a Growth adds to one as new fields arrive, and Union, Widen and
// Rebase join two schemas. None reads a file or changes its arguments, and only a Growth keeps state between calls.
package evolve

import (
	"cmp"
	"math"

	"github.com/silt/silt/schema"
)

// Policy says how shapes become columns. The zero value makes each top-level field a string, and adds columns without limit.
type Policy struct {
	// InferTypes gives a new column the type of its values. Without it, the column is a string.
	InferTypes bool
	// Frozen keeps a Growth from changing anything. Widen lets it widen columns' types, as well as add columns.
	Frozen, Widen bool
	// Allows, if set, limits Widen to some of the changes that schema.CanWiden allows.
	Allows func(from, to schema.Type) bool
	// MaxColumns bounds the schema's scalar columns, and MaxNewKeys the fields that one nested object may gain in one
	// Infer or one Growth. An object with more is crowded: its keys are likely data, such as user ids. Zero sets no limit.
	MaxColumns, MaxNewKeys int
	// IgnoreCase infers one type from all the fields whose names differ only by case. Without it, the first spelling decides the type.
	IgnoreCase bool
	// CleanNames lets a field "unit price" match a column that was declared as unit_price.
	CleanNames bool
	// Markup is for XML, which can't tell one element from an array of one, nor text from an element with only text.
	Markup bool
	// Reserved are top-level names that no field gets.
	Reserved []string
	// TypeAt, if set, overrules the type of the scalars at a path. Opens, if set, has the
	// object at a path become a struct even without InferTypes, so that TypeAt can reach inside.
	TypeAt func(path []string) (schema.Type, bool)
	Opens  func(path []string) bool
}

// room is how many more scalar columns a schema may get.
func (p Policy) room(t schema.Type) int { return cmp.Or(p.MaxColumns, math.MaxInt) - t.LeafCount() }

// Inference is a schema for a sample. Its maps are keyed by dotted path.
type Inference struct {
	Type schema.Type
	// Why says how each inferred type was chosen.
	Why map[string]Reason
	// Notes has the Shape.Note of each column whose Reason is HasText.
	Notes map[string]Note
	// Crowded are the objects that have too many keys to become structs.
	Crowded map[string]bool
	// Contents has the kind of values, such as numbers, in each column that is a string only because InferTypes is off or it is crowded.
	Contents map[string]schema.Content
}

// Reason says in a few words why a column has its type.
type Reason string

// These are the reasons that rest on the values seen so far, so that more values could change the type.
const (
	OnlyNulls Reason = "only nulls were seen"
	AllFit    Reason = "every value in the sample fits it"
	HasText   Reason = "the values are text, or of mixed types"
)
