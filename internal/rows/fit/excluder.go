package fit

import (
	"math"

	"github.com/silt/silt/internal/rows/value"
)

// Excluder takes the fields of --exclude-columns out of rescued data, just as a load would have kept them out of it.
// It belongs to one goroutine.
type Excluder struct {
	screen screen
	names  *nameRule
}

// NewExcluder goes by the names and renames of the options, and the aliases of the type. It hashes and parses nothing.
func NewExcluder(c Config) (*Excluder, error) {
	c.Options.HashColumns, c.Options.ParseJSON, c.MaxDepth = nil, nil, math.MaxInt
	c.Options.Renames = c.renames()
	x := &Excluder{screen: newScreen(c)}
	x.screen.prunes = true
	var err error
	x.names, err = newNameRules(c.Options, ruleBook{matches: c.Matches, markup: c.Traits.Markup})
	return x, err
}

// Without returns an object without the fields, and without the members that had only those. It lasts until the next call.
func (x *Excluder) Without(object value.Value) (rest value.Value, changed bool) {
	x.screen.result = x.screen.result[:0]
	changed = x.screen.value(object, x.names, false, x.screen.maxDepth)
	return x.screen.result, changed
}
