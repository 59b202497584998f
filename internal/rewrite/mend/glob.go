package mend

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
)

// pattern is a glob below a folder. It takes what it matches, and everything in the folders that it matches.
type pattern struct{ folder, glob string }

// readings are the things that a typed glob may mean: a URL, a local path, or a path from a source's folder.
func readings(glob string, sources []*discovery.Source) (patterns []pattern) {
	glob = strings.TrimSuffix(glob, "/")
	if l, err := stores.ParseLocation(glob); err == nil {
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
	key, below := strings.CutPrefix(url, p.folder)
	return below && (doublestar.MatchUnvalidated(p.glob, key) || doublestar.MatchUnvalidated(p.glob+"/**", key))
}

var globEscape = regexp.MustCompile(`\\([\\*?[\]{}])`)

// names are the single files that a pattern may be, best first: as typed, as the table spells it, and as advice escapes it.
func (p pattern) names() []string {
	names := []string{p.folder + p.glob, spelling.URL(p.folder + p.glob)}
	if name := globEscape.ReplaceAllString(p.glob, "$1"); stores.EscapeGlob(name) == p.glob {
		names = append(names, p.folder+name, spelling.URL(p.folder+name))
	}
	return names
}

// selection is the files of a ledger that some globs pick.
type selection struct {
	head     *table.Head
	named    map[string]bool
	patterns []pattern
}

// selectFiles takes a glob that is a file's very name for that file alone, so a[1].json does not pick a1.json too. No globs pick all.
func selectFiles(ctx context.Context, head *table.Head, globs []string, sources []*discovery.Source) (*selection, error) {
	s := &selection{head: head, named: map[string]bool{}}
	if len(globs) == 0 {
		s.patterns = []pattern{{glob: "**"}}
	}
	var names []string
	read := make([][]pattern, len(globs))
	for i, glob := range globs {
		if glob == "" {
			return nil, options.Usagef("the glob is empty; for every file, give '**'")
		}
		read[i] = readings(glob, sources)
		for _, p := range read[i] {
			names = append(names, p.names()...)
		}
	}
	known, err := lookupMoved(ctx, head, names)
	if err != nil {
		return nil, err
	}
	for i, patterns := range read {
		isName := false
		for _, p := range patterns {
			names := p.names()
			if at := slices.IndexFunc(names, func(url string) bool { return known[url].URL != "" }); at >= 0 {
				s.named[known[names[at]].URL], isName = true, true
			}
		}
		if !isName || strings.HasSuffix(globs[i], "/") {
			s.patterns = append(s.patterns, patterns...)
		}
	}
	return s, s.followMoves(ctx)
}

// followMoves adds a pattern for each folder to which matching files have moved, so that old/*.json finds new/a.json.
func (s *selection) followMoves(ctx context.Context) error {
	if len(s.head.Manifest.Sources) < 2 {
		return nil
	}
	for i := 0; i < len(s.patterns); i++ {
		p := s.patterns[i]
		for e, err := range s.head.Scan(ctx, p.prefix(), "") {
			if err != nil {
				return err
			}
			if to := e.SameAs(); to == "" || !p.matches(e.URL) || s.picks(to) {
				continue
			} else if folder, alike := strings.CutSuffix(to, e.URL[len(p.folder):]); alike && strings.HasSuffix(folder, "/") {
				s.patterns = append(s.patterns, pattern{folder, p.glob})
			}
		}
	}
	return nil
}

func noFileMatches(globs []string) error {
	return fmt.Errorf("no file in the ledger matches %q: give a path or a glob, whole or from the source's folder; silt files lists them", globs)
}

func (s *selection) picks(url string) bool {
	return s.named[url] || slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.matches(url) })
}

// prefixes are the stretches of the ledger to read, in order. None lies within another.
func (s *selection) prefixes() (prefixes []string) {
	all := slices.Collect(maps.Keys(s.named))
	for _, p := range s.patterns {
		all = append(all, p.prefix())
	}
	slices.Sort(all)
	for _, prefix := range all {
		if len(prefixes) == 0 || !strings.HasPrefix(prefix, prefixes[len(prefixes)-1]) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// entries yields those that are also wanted, in order, and holds none.
func (s *selection) entries(ctx context.Context, wanted func(state.Entry) bool) iter.Seq2[state.Entry, error] {
	all := each.Within(each.Of(s.prefixes()), func(prefix string) iter.Seq2[state.Entry, error] { return s.head.Scan(ctx, prefix, "") })
	return each.Pick(all, func(e state.Entry) (state.Entry, bool) { return e, s.picks(e.URL) && wanted(e) })
}
