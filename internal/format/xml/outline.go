package xml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	maxCandidates   = 1000
	shownCandidates = 5
)

// outline is what has been seen outside the rows.
type outline struct {
	depth int
	// outermost counts the elements that are inside no other.
	outermost int
	// content reports an element below the root.
	content    bool
	candidates []candidate
	index      map[string]int
}

// candidate is an element that might be meant as the row.
type candidate struct {
	name         string
	count, depth int
}

func (o *outline) start(name []byte) {
	if o.depth > 0 {
		o.content = true
	} else {
		o.outermost++
	}
	at, seen := o.index[string(name)]
	if !seen {
		if at = len(o.candidates); at == maxCandidates {
			return
		}
		if o.index == nil {
			o.index = map[string]int{}
		}
		o.index[string(name)] = at
		o.candidates = append(o.candidates, candidate{name: strings.ToValidUTF8(string(name), "?"), depth: o.depth})
	}
	o.candidates[at].count++
}

// suggestion names the outermost elements, those that repeat first.
func (o *outline) suggestion() string {
	if len(o.candidates) == 0 {
		return "it has no elements at all, so check --format"
	}
	ranked := slices.SortedStableFunc(slices.Values(o.candidates), func(a, b candidate) int {
		return cmp.Or(min(b.count, 2)-min(a.count, 2), a.depth-b.depth)
	})
	var names []string
	for _, c := range ranked[:min(len(ranked), shownCandidates)] {
		names = append(names, fmt.Sprintf("%.80s (%d)", c.name, c.count))
	}
	return "its elements include " + strings.Join(names, ", ")
}
