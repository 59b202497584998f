package fit

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

const (
	// maxCandidates is how many fields are kept to choose a mistyped name's nearest from.
	maxCandidates = 4096
	// maxUnparsed is how many fields of JSON text are reported at a time.
	maxUnparsed = 20
)

// Matches keeps account of what the names in --exclude-columns, --hash-columns and --parse-json have met.
// The fitters of a pipeline share one. It is safe for concurrent use.
type Matches struct {
	mutex    sync.Mutex
	names    []Name
	searches map[Name]*search
	unparsed []Unparsed
	// top is the rule for a record, for Excludes and its like. Its own book has no Matches, so it takes no lock.
	top *nameRule
}

// search is how far a name that has matched nothing has come.
type search struct {
	// furthest is the step nearest the path's end that was ever due, and candidates the fields that stood there.
	furthest   *step
	candidates map[string]bool
}

// Unmatched is a name that has matched nothing.
type Unmatched struct {
	Name
	// Nearest is a like path that would have matched, if there is one.
	Nearest string
}

// Unparsed is a field of JSON text that a protecting name would reach into, if only it were parsed.
type Unparsed struct {
	Field string
	Name  Name
}

// NewMatches also checks the names.
func NewMatches(o options.Schema) (*Matches, error) {
	m := &Matches{names: listedNames(o), searches: map[Name]*search{}}
	for _, name := range m.names {
		m.searches[name] = &search{}
	}
	var err error
	m.top, err = newNameRules(o, ruleBook{})
	return m, err
}

// Add records that a name has matched.
func (m *Matches) Add(name Name) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.searches, name)
}

// Excludes reports whether a top-level name from outside the records, such as a folder's key, is excluded. That counts as a match.
func (m *Matches) Excludes(name string) bool { return m.says(name, (*nameRule).isExcluded) }

// Hashes is Excludes for a name that is hashed.
func (m *Matches) Hashes(name string) bool { return m.says(name, (*nameRule).isHashed) }

// Protects is Excludes for a name that is excluded or hashed.
func (m *Matches) Protects(name string) bool { return m.says(name, (*nameRule).isProtected) }

func (m *Matches) says(name string, is func(*nameRule) bool) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	rule := m.top.child([]byte(name))
	if !is(rule) {
		return false
	}
	for _, s := range rule.steps {
		if s.next == nil {
			delete(m.searches, s.path.Name)
		}
	}
	return true
}

// offer notes a field that stands where some steps are due.
func (m *Matches) offer(due []*step, field string) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, s := range due {
		found := m.searches[s.path.Name]
		if found == nil || s.anyDepth || s.next == nil {
			continue
		}
		if found.furthest == nil || s.left() < found.furthest.left() {
			found.furthest, found.candidates = s, map[string]bool{}
		}
		if s.left() == found.furthest.left() && len(found.candidates) < maxCandidates {
			found.candidates[field] = true
		}
	}
}

// Divide divides the names into those that have matched and those that have not.
func (m *Matches) Divide() (matched []Name, unmatched []Unmatched) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, name := range m.names {
		if found := m.searches[name]; found == nil {
			matched = append(matched, name)
		} else {
			unmatched = append(unmatched, Unmatched{name, found.nearest()})
		}
	}
	return matched, unmatched
}

func (s *search) nearest() string {
	if s.furthest == nil {
		return ""
	}
	path := slices.Clone(s.furthest.path.names)
	near, similar := options.Nearest(path[s.furthest.index], slices.Sorted(maps.Keys(s.candidates)))
	if !similar || strings.EqualFold(near, path[s.furthest.index]) {
		return ""
	}
	path[s.furthest.index] = near
	return strings.ReplaceAll(schema.FormatPath(path), "`"+anyDepth+"`", anyDepth)
}

func (m *Matches) addUnparsed(u Unparsed) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.unparsed) < maxUnparsed && !slices.Contains(m.unparsed, u) {
		m.unparsed = append(m.unparsed, u)
	}
}

// TakeUnparsed returns the fields that were found since the last call.
func (m *Matches) TakeUnparsed() []Unparsed {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	found := m.unparsed
	m.unparsed = nil
	return found
}
