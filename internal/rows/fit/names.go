package fit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// maxCachedNames bounds the memory spent on keys that never repeat.
const maxCachedNames = 8192

// nameRule is what --exclude-columns, --hash-columns, --parse-json and --rename say of one place in a record.
// Paths pass through arrays, and match whatever their case. A nil rule says nothing.
//
// A rule is the set of steps that the options' paths have come to. With `a.b` and `**.c`, the
// record's rule waits for a or c, that of its member a for b or c, and that of any other for c.
type nameRule struct {
	book  *ruleBook
	steps []*step
	cache map[string]*nameRule

	excluded, hashed, parsed bool
	// protectsBelow and parsesBelow report a path that goes on inside: the first, to an excluded or hashed field.
	protectsBelow, parsesBelow bool
	// inJSON marks a parsed field and all that is inside it.
	inJSON   bool
	renameTo string
	// counted reports that the paths that end here have been recorded as matched.
	counted bool
}

// ruleBook has one fitter's rules. Places with the same steps share one, so their number does not depend on the data.
type ruleBook struct {
	rules   map[string]*nameRule
	matches *Matches
	// markup spells an attribute with _ before its name.
	markup bool
}

func (b *ruleBook) rule(steps []*step, inJSON bool) *nameRule {
	steps = slices.Clip(steps)
	// A ** may stand for no level at all, so the step after it is due as well.
	for i := 0; i < len(steps); i++ {
		if steps[i].anyDepth && !slices.Contains(steps, steps[i].next) {
			steps = append(steps, steps[i].next)
		}
	}
	if len(steps) == 0 && !inJSON {
		return nil
	}
	r := &nameRule{book: b, steps: steps, inJSON: inJSON}
	var numbers []int
	for _, s := range steps {
		numbers = append(numbers, s.number)
		switch ends := s.next == nil; s.path.Flag {
		case ExcludeFlag:
			r.excluded, r.protectsBelow = r.excluded || ends, r.protectsBelow || !ends
		case HashFlag:
			r.hashed, r.protectsBelow = r.hashed || ends, r.protectsBelow || !ends
		case ParseFlag:
			r.parsed, r.parsesBelow = r.parsed || ends, r.parsesBelow || !ends
		default:
			if ends {
				r.renameTo = s.path.renameTo
			}
		}
	}
	r.inJSON = inJSON || r.parsed
	slices.Sort(numbers)
	id := fmt.Sprint(numbers, r.inJSON, r.renameTo)
	if b.rules[id] == nil {
		b.rules[id] = r
	}
	return b.rules[id]
}

// child finds a member's rule by its source name, or by the name that its column would have.
func (r *nameRule) child(name []byte) *nameRule {
	if r == nil || len(r.steps) == 0 {
		return r
	}
	rule, cached := r.cache[string(name)]
	if !cached {
		if r.cache == nil || len(r.cache) > maxCachedNames {
			r.cache = map[string]*nameRule{}
		}
		rule = r.follow(string(name))
		r.cache[string(name)] = rule
	}
	return rule
}

func (r *nameRule) follow(name string) *nameRule {
	r.book.matches.offer(r.steps, name)
	folded := strings.ToLower(name)
	// Of two renames the later counts, so the source's own spelling comes last.
	steps := advance(advance(nil, r.steps, schema.CleanName(folded)), r.steps, folded)
	// **.email is to find that name wherever it stands, and so as an attribute too.
	if attribute, is := strings.CutPrefix(folded, "_"); is && r.book.markup {
		steps = advance(steps, slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return !s.followsAnyDepth() }), attribute)
	}
	// A flat name such as "user.email" is also read as the path that it spells.
	if strings.Contains(folded, ".") {
		along := r
		for part := range strings.SplitSeq(folded, ".") {
			if along != nil {
				// As in a nested record, user.first_name protects "first name" too.
				protecting := slices.DeleteFunc(slices.Clone(along.steps), func(s *step) bool { return !s.path.protects() })
				along = r.book.rule(advance(advance(nil, along.steps, part), protecting, schema.CleanName(part)), false)
			}
		}
		if along != nil {
			steps = append(slices.DeleteFunc(slices.Clone(along.steps), func(s *step) bool { return slices.Contains(steps, s) }), steps...)
		}
	}
	// What is said of a column holds for a field that is read into it under another name.
	if target := r.book.rule(steps, r.inJSON).columnFor(""); target != "" {
		for _, s := range r.steps {
			if s.path.Flag != renameFlag && fieldmeta.SameColumn(s.name, target) {
				steps = advance(steps, []*step{s}, s.name)
			}
		}
	}
	return r.book.rule(steps, r.inJSON)
}

// advance appends the steps that are due inside a member of that name.
func advance(dst, steps []*step, name string) []*step {
	for _, s := range steps {
		next := s.next
		if s.anyDepth {
			next = s
		} else if s.name != name {
			continue
		}
		if next != nil && !slices.Contains(dst, next) {
			dst = append(dst, next)
		}
	}
	return dst
}

// mapValues is the rule for the values of a declared map. A path names a map's keys, except that a rename passes through it.
func (r *nameRule) mapValues() *nameRule {
	if r == nil {
		return nil
	}
	steps := slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return !s.anyDepth && s.path.Flag != renameFlag })
	return r.book.rule(steps, r.inJSON)
}

// countMatch records that a field stands where the rule's paths end.
func (r *nameRule) countMatch() {
	if r == nil || r.counted {
		return
	}
	r.counted = true
	for _, s := range r.steps {
		if s.next == nil {
			r.book.matches.Add(s.path.Name)
		}
	}
}

// survey counts the matches among the fields of a table, or those that a file declares.
func (r *nameRule) survey(t schema.Type) {
	r.countMatch()
	switch {
	case !r.reachesInside():
	case t.Kind == schema.Array:
		r.survey(*t.Element)
	case t.Kind == schema.Map:
		r.mapValues().survey(*t.Element)
	default:
		for _, f := range t.Fields {
			r.child([]byte(f.SourceName())).survey(f.Type)
		}
	}
}

func (r *nameRule) isExcluded() bool { return r != nil && r.excluded }

// isHashed is false for a field that is excluded as well.
func (r *nameRule) isHashed() bool { return r != nil && r.hashed && !r.excluded }

func (r *nameRule) isProtected() bool { return r != nil && (r.excluded || r.hashed) }

func (r *nameRule) protectsInside() bool { return r != nil && r.protectsBelow }

// protectsOwnText reports a path such as email._VALUE at the place of email.
func (r *nameRule) protectsOwnText() bool {
	return r != nil && slices.ContainsFunc(r.steps, func(s *step) bool {
		return s.path.protects() && s.left() == 1 && strings.EqualFold(s.name, evolve.TextField)
	})
}

func (r *nameRule) isParsed() bool { return r != nil && r.parsed }

// leadsToJSON reports that the field is to be parsed, or something inside it.
func (r *nameRule) leadsToJSON() bool { return r != nil && (r.parsed || r.parsesBelow) }

// touchesJSON is leadsToJSON, or being inside a parsed field.
func (r *nameRule) touchesJSON() bool { return r != nil && (r.inJSON || r.parsesBelow) }

func (r *nameRule) reachesInside() bool { return r != nil && (r.protectsBelow || r.parsesBelow) }

// alters reports that a value may not be stored just as the file has it, which only the general path can see to.
func (r *nameRule) alters() bool { return r.isProtected() || r.isParsed() || r.reachesInside() }

// columnFor is the name under which a source field is looked up.
func (r *nameRule) columnFor(source string) string {
	if r != nil && r.renameTo != "" {
		return r.renameTo
	}
	return source
}
