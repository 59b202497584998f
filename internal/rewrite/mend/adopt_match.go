package mend

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
)

// loadedFiles are the files that the other loader names, to be matched with those in the source.
type loadedFiles struct {
	source *discovery.Source
	// ours reports that Silt wrote the paths, as when a ledger is rebuilt. It does not percent-encode them, and Spark does.
	ours bool
	// named is keyed by each path as the source would have it. encoded has the percent-encoded paths by
	// their plain form. In both, a slash stands for the source's root, which would take most of the memory.
	named   map[string]naming
	encoded map[string][]string
	// size estimates that memory.
	size    int64
	origins map[origin]*origin
}

func newLoadedFiles(source *discovery.Source) *loadedFiles {
	return &loadedFiles{source: source, named: map[string]naming{}, encoded: map[string][]string{}, origins: map[origin]*origin{}}
}

// naming is what the other loader says of one file.
type naming struct {
	// rows is zero if it is not known.
	rows   int64
	origin *origin
}

// origin gives the other loader's own spelling of a path: head, in place of the first cut bytes of the short
// form. All files below one prefix share it. A file that is spelled in several ways has a chain of them.
type origin struct {
	head string
	cut  int
	next *origin
}

func (o *origin) paths(short string) (paths []string) {
	for ; o != nil; o = o.next {
		paths = append(paths, o.head+short[o.cut:])
	}
	return paths
}

const bytesPerMapEntry = 64

func decoded(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

func (l *loadedFiles) shorten(path string) string {
	if key, inside := strings.CutPrefix(path, l.source.Root()); inside {
		return "/" + key
	}
	return path
}

func (l *loadedFiles) lengthen(short string) string {
	if key, inside := strings.CutPrefix(short, "/"); inside {
		return l.source.Root() + key
	}
	return short
}

// add takes a file's path in the source, and as it was spelled.
func (l *loadedFiles) add(path, spelled string, rows int64) {
	short := l.shorten(path)
	n, known := l.named[short]
	if !known {
		l.size += int64(len(short)) + bytesPerMapEntry
		if plain := decoded(path); plain != path {
			plain = l.shorten(plain)
			l.encoded[plain] = append(l.encoded[plain], short)
			l.size += int64(len(short)) + bytesPerMapEntry
		}
	}
	if !slices.Contains(n.origin.paths(short), spelled) {
		o := origin{spelled, len(short), n.origin}
		for o.head != "" && o.cut > 0 && o.head[len(o.head)-1] == short[o.cut-1] {
			o.head, o.cut = o.head[:len(o.head)-1], o.cut-1
		}
		if l.origins[o] == nil {
			l.origins[o] = &o
		}
		n.origin = l.origins[o]
	}
	l.named[short] = naming{n.rows + rows, n.origin}
}

// claim records the rows under a path as a file's, and forgets the path.
func (l *loadedFiles) claim(short string, e *state.Entry) {
	n := l.named[short]
	e.State, e.Rows = state.Loaded, e.Rows+n.rows
	e.AddFormerPaths(n.origin.paths(short)...)
	delete(l.named, short)
}

// take looks for a file of the source under each spelling that it may have, and makes its entry Loaded if it finds one.
func (l *loadedFiles) take(ctx context.Context, e *state.Entry) error {
	url := e.URL
	own := l.shorten(spelling.Path(url))
	_, named := l.named[own]
	// a%20b may be the file "a b", or a file of that very name. The first release's spelling.Text is as unsure.
	encoded, old := l.encoded[l.shorten(url)], l.shorten(spelling.Text(url))
	for _, other := range append(slices.Clip(encoded), old) {
		if _, ok := l.named[other]; !ok || other == own {
			continue
		}
		if l.ours || named || other == old {
			if claimed, err := l.isInSource(ctx, other); err != nil {
				return err
			} else if claimed {
				continue
			}
		}
		l.claim(other, e)
	}
	// A file a%20b that is named as a%2520b leaves its own name to the file "a b".
	if named && (e.State == "" || decoded(own) == own) {
		l.claim(own, e)
	}
	return nil
}

// isInSource reports whether a file has a path as its own.
func (l *loadedFiles) isInSource(ctx context.Context, short string) (bool, error) {
	key, inside := l.source.Key(spelling.URL(l.lengthen(short)))
	if !inside {
		return false, nil
	}
	_, err := l.source.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// rest yields an entry for each file that was not taken: just one, however many spellings the file has.
func (l *loadedFiles) rest() iter.Seq[state.Entry] {
	return func(yield func(state.Entry) bool) {
		for _, short := range slices.Sorted(maps.Keys(l.named)) {
			path, spellings := l.lengthen(short), []string{short}
			if !l.ours {
				path = decoded(path)
				spellings = append(spellings, l.encoded[l.shorten(path)]...)
				if decoded(path) == path {
					spellings = append(spellings, l.shorten(path))
				}
			}
			e := state.Entry{URL: spelling.URL(path), Version: state.AnyVersion}
			for _, spelled := range spellings {
				if _, unclaimed := l.named[spelled]; unclaimed {
					l.claim(spelled, &e)
				}
			}
			if e.State == state.Loaded && !yield(e) {
				return
			}
		}
	}
}
