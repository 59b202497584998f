package column

// Fit is how well a value suited a leaf.
type Fit uint8

// The outcomes of Leaf.Append.
const (
	// Exact: stored, and nothing was lost.
	Exact Fit = iota
	// Rounded: stored, but the original must be rescued too.
	Rounded
	// Misfit: nothing was appended, not even a level.
	Misfit
)

// Rules are the user's choices about reading scalars. They are safe for concurrent use.
type Rules struct{}
