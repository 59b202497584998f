package rewrite

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/silt/silt/internal/text/spelling"
)

// fileSet is the source files whose rows are to be erased. It keeps a digest in place of
// each path, so that a million files take 24 MB however long their names are.
type fileSet struct {
	// files are in the order of their digests, once the set is sealed.
	files []setFile
	// aliases maps the digest of a file's former or old-style path to the digest of its own path.
	aliases map[digest]digest
	// paths are sorted. They are kept only while there are few, to rule data files out by their statistics.
	paths []string
}

// digest is a path's SHA-256, cut to 15 bytes so that a setFile, with its flag and count, takes 24.
type digest [15]byte

type setFile struct {
	digest digest
	// spared marks a file that keeps its rows after all.
	spared bool
	// found counts its rows in the table.
	found int64
}

const (
	bytesPerFile = 24
	// An alias, in a map, takes as much as so many files.
	filesPerAlias = 2
	mostPaths     = 10_000
)

func digestOf(path []byte) digest {
	sum := sha256.Sum256(path)
	return digest(sum[:len(digest{})])
}

func (s *fileSet) add(url string) {
	path := spelling.Path(url)
	s.files = append(s.files, setFile{digest: digestOf([]byte(path))})
	if s.size() <= mostPaths {
		s.paths = append(s.paths, path)
	}
}

// size is the set's memory, in units of bytesPerFile.
func (s *fileSet) size() int { return len(s.files) + filesPerAlias*len(s.aliases) }

// alias has the rows with another path count as those of the file at url. Call seal afterwards.
func (s *fileSet) alias(path, url string) {
	if s.aliases == nil {
		s.aliases = map[digest]digest{}
	}
	if s.aliases[digestOf([]byte(path))] = digestOf([]byte(spelling.Path(url))); s.size() <= mostPaths {
		s.paths = append(s.paths, path)
	}
}

func (s *fileSet) seal() {
	slices.SortFunc(s.files, func(a, b setFile) int { return bytes.Compare(a.digest[:], b.digest[:]) })
	slices.Sort(s.paths)
}

// of returns the set's record of the file at url, or nil.
func (s *fileSet) of(url string) *setFile { return s.with(digestOf([]byte(spelling.Path(url)))) }

func (s *fileSet) with(d digest) *setFile {
	if i, ok := slices.BinarySearchFunc(s.files, d, func(m setFile, d digest) int { return bytes.Compare(m.digest[:], d[:]) }); ok {
		return &s.files[i]
	}
	return nil
}

// mayBeBetween reports whether some file's path could lie within a data file's bounds.
func (s *fileSet) mayBeBetween(least, most string) bool {
	// Some writers truncate a long max without rounding it up, so a path that starts with most may be within the bounds too.
	i, _ := slices.BinarySearch(s.paths, least)
	return s.size() > mostPaths || i < len(s.paths) && (s.paths[i] <= most || strings.HasPrefix(s.paths[i], most))
}

// rowMatcher finds rows' files in a set. A file's rows lie together, so it remembers the last. It belongs to one goroutine.
type rowMatcher struct {
	set  *fileSet
	path []byte
	last *setFile
}

// erased returns the file of a row that is to go, or nil.
func (m *rowMatcher) erased(path []byte) *setFile {
	if !bytes.Equal(path, m.path) {
		d := digestOf(path)
		m.path, m.last = append(m.path[:0], path...), m.set.with(d)
		if own, ok := m.set.aliases[d]; ok && m.last == nil {
			m.last = m.set.with(own)
		}
	}
	if m.last == nil || m.last.spared {
		return nil
	}
	return m.last
}
