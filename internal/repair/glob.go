package repair

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/silt/silt/internal/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/state"
	"github.com/silt/silt/internal/storage"
	"github.com/silt/silt/internal/table"
)

// pattern is a glob below a folder. It takes what it matches, and everything in the folders that it matches.
type pattern struct{ folder, glob string }

// readings are the things that a typed glob may mean: a URL, a local path, or a path from a source's folder.
func readings(glob string, sources []*discovery.Source) (patterns []pattern) {
	glob = strings.TrimSuffix(glob, "/")
	if l, err := storage.ParseLocation(glob); err == nil {
		if l.Glob == "" {
			l, _ = l.AsFile()
		}
		patterns = append(patterns, pattern{l.URL(), l.Glob})
	}
	if strings.Contains(glob, "://") {
		return append(patterns, pattern{"", glob})
	}
	for _, source := range sources {
		patterns = append(patterns, pattern{source.Root(), strings.TrimPrefix(glob, "./")})
	}
	return patterns
}

func (p pattern) prefix() string {
	if special := strings.IndexAny(p.glob, `*?[{\`); special >= 0 {
		return p.folder + p.glob[:special]
	}
	return p.folder + p.glob
}

func (p pattern) matches(url string) bool {
	key := url[len(p.folder):]
	return key == p.glob || doublestar.MatchUnvalidated(p.glob, key) || doublestar.MatchUnvalidated(p.glob+"/**", key)
}

// matchLedger returns, in order, the wanted entries that any of the globs match. With no globs, all do.
func matchLedger(ctx context.Context, head *table.Head, globs []string, sources []*discovery.Source, wanted func(state.Entry) bool) ([]state.Entry, error) {
	var patterns []pattern
	for _, glob := range globs {
		if glob == "" {
			return nil, options.Usagef("the glob is empty; for every file, give '**'")
		}
		patterns = append(patterns, readings(glob, sources)...)
	}
	if len(globs) == 0 {
		patterns = []pattern{{glob: "**"}}
	}
	found := map[string]state.Entry{}
	for _, p := range patterns {
		for e, err := range head.Scan(ctx, p.prefix(), "") {
			if err != nil {
				return nil, err
			}
			if wanted(e) && p.matches(e.URL) {
				e.Findings = ""
				found[e.URL] = e
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b state.Entry) int { return strings.Compare(a.URL, b.URL) }), nil
}
