package evolve

import (
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/schema"
)

// Seen is what one file showed that its schema did not account for.
type Seen struct {
	File  string
	Shape *Shape
}

// Growth evolves a schema through one batch. It belongs to one goroutine.
type Growth struct {
	// Contents is like Inference.Contents, for the columns that Apply has added.
	Contents map[string]schema.Content

	policy Policy
	// added counts the fields that each nested struct has gained, and crowded marks those that may gain no more.
	added   map[string]int
	crowded map[string]bool
}

// NewGrowth starts a batch. Crowded, which may be nil, is from the batch's Inference.
func NewGrowth(p Policy, crowded map[string]bool) *Growth {
	g := &Growth{Contents: map[string]schema.Content{}, policy: p, added: map[string]int{}, crowded: map[string]bool{}}
	maps.Copy(g.crowded, crowded)
	return g
}

// Grows returns a test for whether a shape would change a schema. It goes by the growth
// as it is now, whatever is applied later, and is safe for concurrent use.
func (g *Growth) Grows(t schema.Type) func(*Shape) bool {
	now := &Growth{policy: g.policy, added: maps.Clone(g.added), crowded: maps.Clone(g.crowded)}
	return func(shape *Shape) bool {
		_, changes := now.step(t, Seen{Shape: shape}, nil, func(string, int, bool) {})
		return len(changes) > 0
	}
}

// Apply evolves a schema by each file in turn, so that a column's type does not depend on how files are batched.
// Whether an object is crowded does depend on that: its new keys are counted over all calls on this Growth.
func (g *Growth) Apply(t schema.Type, files []Seen) (schema.Type, []schema.Change) {
	// First mark the objects that are crowded over all the files together: keys such as user ids may come only a few to a file.
	sum := &Shape{}
	for _, f := range files {
		sum.Merge(f.Shape)
	}
	g.step(t, Seen{Shape: sum}, nil, func(path string, _ int, crowded bool) { g.crowded[path] = crowded })

	var all []schema.Change
	for _, f := range files {
		var changes []schema.Change
		t, changes = g.step(t, f, g.Contents, func(path string, keys int, crowded bool) {
			if !crowded {
				g.added[path] += keys
			}
		})
		all = append(all, changes...)
	}
	return t, all
}

// step evolves a schema by one file, and tells `gains` of each struct that the file has new keys for. Contents may be nil.
func (g *Growth) step(t schema.Type, seen Seen, contents map[string]schema.Content, gains func(path string, keys int, crowded bool)) (schema.Type, []schema.Change) {
	if seen.Shape.Empty() || g.policy.Frozen {
		return t, nil
	}
	s := &grower{file: seen.File}
	s.inferrer = inferrer{Policy: g.policy, room: g.policy.room(t)}
	s.Contents = contents
	s.crowded = func(path []string, shape *Shape, keys int) bool {
		name := schema.FormatPath(path)
		crowded := g.crowded[name] || g.policy.tooManyKeys(path, shape, g.added[name]+keys)
		gains(name, keys, crowded)
		return crowded
	}
	t = t.Clone()
	s.grow(&t, seen.Shape, nil)
	return t, s.changes
}

type grower struct {
	inferrer
	file    string
	changes []schema.Change
}

func (g *grower) grow(t *schema.Type, shape *Shape, path []string) {
	switch {
	case t.Kind == schema.Struct:
		g.growStruct(t, shape, path)
	case t.Kind == schema.Array:
		g.grow(t.Element, g.elementOf(shape), below(path, "element"))
	case t.Kind == schema.Map && shape.Element != nil:
		g.grow(t.Element, shape.Element, below(path, "value"))
	case g.Widen:
		for _, wider := range []*schema.Type{shape.Scalar, shape.Wider} {
			if wider != nil && !wider.Equal(*t) && schema.CanWiden(*t, *wider) && (g.Allows == nil || g.Allows(*t, *wider)) {
				g.changes = append(g.changes, schema.Change{
					Kind: schema.Widened, Column: schema.FormatPath(path), From: t.String(), To: wider.String(), File: g.file,
				})
				*t = *wider
			}
		}
	}
}

func (g *grower) growStruct(t *schema.Type, shape *Shape, path []string) {
	known := make(map[string]int, len(t.Fields))
	for i, f := range t.Fields {
		// Skip reserved columns: a source field with such a name, as _corrupt_record, gets a column of its own.
		if len(path) > 0 || !g.isReserved(f.Name) {
			known[strings.ToLower(f.SourceName())] = i
		}
	}
	var fresh []*Shape
	for _, m := range g.members(shape) {
		i, ok := known[strings.ToLower(m.Name)]
		if !ok && g.CleanNames {
			i = t.Index(schema.CleanName(m.Name))
			ok = i >= 0
		}
		if ok {
			g.grow(&t.Fields[i].Type, m, below(path, t.Fields[i].Name))
		} else {
			fresh = append(fresh, m)
		}
	}
	if len(fresh) == 0 || g.crowded(path, shape, len(fresh)) {
		return
	}
	for _, m := range fresh {
		if f := g.add(t, m, path); f != nil {
			g.changes = append(g.changes, schema.Change{
				Kind: schema.Added, Column: schema.FormatPath(below(path, f.Name)), To: f.Type.String(), File: g.file, RenamedFrom: m.RenamedFrom,
			})
		}
	}
}

func (p Policy) isReserved(name string) bool {
	return slices.ContainsFunc(p.Reserved, func(reserved string) bool { return strings.EqualFold(reserved, name) })
}
