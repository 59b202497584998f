package fit

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/value"
)

// maxCachedNames bounds the memory spent on keys that never repeat.
const maxCachedNames = 8192

// nameRule is what --exclude-columns and --rename say of one path. Paths pass
// through arrays, and match whatever their case. A nil rule says nothing.
type nameRule struct {
	excluded bool
	// excludesBelow reports an exclusion somewhere inside.
	excludesBelow bool
	renameTo      string
	children      map[string]*nameRule
	cache         map[string]*nameRule
}

func newNameRules(o options.Schema) (*nameRule, error) {
	if len(o.ExcludeColumns) == 0 && len(o.Renames) == 0 {
		return nil, nil
	}
	root := &nameRule{}
	for _, excluded := range o.ExcludeColumns {
		path, err := schema.ParsePath(excluded)
		if err != nil {
			return nil, options.Usagef("--exclude-columns: %v", err)
		}
		for _, spelling := range spellings(path) {
			rule := root
			for _, name := range spelling {
				rule.excludesBelow = true
				rule = rule.add(name)
			}
			rule.excluded = true
		}
	}
	for _, rename := range o.Renames {
		from, err := schema.ParsePath(rename.From)
		if err != nil {
			return nil, options.Usagef("--rename: %v", err)
		}
		to, err := schema.ParsePath(rename.To)
		if err != nil {
			return nil, options.Usagef("--rename: %v", err)
		}
		for _, spelling := range spellings(from) {
			rule := root
			for _, name := range spelling {
				rule = rule.add(name)
			}
			rule.renameTo = to[len(to)-1]
		}
	}
	return root, nil
}

// spellings are the ways to read a path: as typed, with a hint's ".element" left out, and as one name with dots.
func spellings(path []string) [][]string {
	last := len(path) - 1
	bare := slices.DeleteFunc(slices.Clone(path[:last]), func(name string) bool { return name == "element" })
	if last > 0 && len(bare) == 0 {
		bare = path[:1:1]
	}
	return [][]string{path, append(bare, path[last]), {strings.Join(path, ".")}}
}

func (r *nameRule) add(name string) *nameRule {
	if r.children == nil {
		r.children = map[string]*nameRule{}
	}
	name = strings.ToLower(name)
	if r.children[name] == nil {
		r.children[name] = &nameRule{}
	}
	return r.children[name]
}

// child finds a member's rule by its source name or by the name that its column would have.
func (r *nameRule) child(name []byte) *nameRule {
	if r == nil || r.children == nil {
		return nil
	}
	rule, cached := r.cache[string(name)]
	if !cached {
		folded := strings.ToLower(string(name))
		if rule = r.children[folded]; rule == nil {
			rule = r.children[schema.CleanName(folded)]
		}
		if r.cache == nil || len(r.cache) > maxCachedNames {
			r.cache = map[string]*nameRule{}
		}
		r.cache[string(name)] = rule
	}
	return rule
}

func (r *nameRule) isExcluded() bool { return r != nil && r.excluded }

func (r *nameRule) hasExclusions() bool { return r != nil && r.excludesBelow }

// columnFor is the name under which a source field is looked up.
func (r *nameRule) columnFor(source string) string {
	if r != nil && r.renameTo != "" {
		return r.renameTo
	}
	return source
}

// prune appends a value less its excluded fields, so that nothing later can see them.
func (r *nameRule) prune(dst, v value.Value) value.Value {
	if !r.hasExclusions() || !v.Nested() {
		return append(dst, v...)
	}
	start := len(dst)
	dst = append(dst, v[0])
	for item := range v.Items() {
		rule := r
		if v.Kind() == value.Object {
			rule = r.child(item.Name())
		}
		if !rule.isExcluded() {
			dst = rule.prune(dst, item)
		}
	}
	if size := len(dst) - start; size != len(v) {
		dst[start].Size, dst[start].Text = int32(size), nil
	}
	return dst
}
