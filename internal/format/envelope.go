package format

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// maxLeftNames is how many names a notice offers.
const maxLeftNames = 20

// Envelope is --keep-envelope: which of the values around a file's records go into each row, and what to say of the others.
type Envelope struct {
	wanted []string
	// Of the file in hand:
	found []bool
	left  []string
}

// NewEnvelope takes the option's names.
func NewEnvelope(names []string) (Envelope, error) {
	e := Envelope{found: make([]bool, len(names))}
	for _, name := range names {
		path, err := schema.ParsePath(name)
		if err != nil {
			return e, options.Usagef("--keep-envelope: %v", err)
		}
		e.wanted = append(e.wanted, strings.Join(path, "."))
	}
	return e, nil
}

// Wanted is the number of names.
func (e *Envelope) Wanted() int { return len(e.wanted) }

// StartFile forgets the last file.
func (e *Envelope) StartFile() {
	clear(e.found)
	e.left = e.left[:0]
}

// Match returns the option's spelling of a value that goes by any of some names, or nothing if it is not wanted.
func (e *Envelope) Match(names ...string) string {
	for i, wanted := range e.wanted {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) }) {
			e.found[i] = true
			return wanted
		}
	}
	return ""
}

// Leave notes a value that is not loaded, under the name that would keep it.
func (e *Envelope) Leave(path ...string) {
	if len(e.left) < maxLeftNames {
		if name := schema.FormatPath(path); !slices.Contains(e.left, name) {
			e.left = append(e.left, name)
		}
	}
}

// EndFile tells of what was left, unless the user has chosen, and of chosen names that the file lacks. Notice may be nil.
func (e *Envelope) EndFile(notice func(string), what string) {
	switch missing := slices.Index(e.found, false); {
	case notice == nil:
	case missing >= 0:
		notice("--keep-envelope names " + e.wanted[missing] + ", which is not among the " + what + ", so it is null; the others are [" + strings.Join(e.left, ", ") + "]")
	case len(e.wanted) == 0 && len(e.left) > 0:
		notice(what + " are not loaded; to add them to each row, give " + display.Command("--keep-envelope", strings.Join(e.left, ",")))
	}
}
