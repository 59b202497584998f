// Package discovery names the files that arrive in a source. It knows nothing of what is in them.
package discovery

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/silt/silt/storage"
)

// Reason says why an object is not input. The reasons are keys of the summary's passed_over.
type Reason string

// The reasons for passing over an object. FolderMarker is both a folder's placeholder ("a/", "a_$folder$") and the --wait-for marker.
// Copying is Hadoop's unfinished "*._COPYING_".
const (
	Hidden       Reason = "hidden"
	FolderMarker Reason = "folder_marker"
	Copying      Reason = "copying"
	Empty        Reason = "empty"
	GlobFilter   Reason = "path_glob_filter"
	ExcludeGlob  Reason = "exclude_glob"
	OutOfTime    Reason = "modified_time"
	// PathPattern is a file that does not match Filter.Pattern. A listing counts a folder that can hold no match as one.
	PathPattern Reason = "path_pattern"
	// Waiting is a file whose folder has no marker yet.
	Waiting Reason = "waiting"
	// OtherFormat is a file whose extension does not fit the source's detected format. It does not apply with --format.
	OtherFormat Reason = "other_format"
	// Unloaded is a file whose rows were taken out of the table, and that has no new content.
	Unloaded Reason = "unloaded"
	// BeingWritten is a file that was very new when it was listed, and had changed again after a wait.
	BeingWritten Reason = "being_written"
	// Linked is a second name for a file of the source.
	Linked Reason = "link"
	// Unlistable counts folders, whose files are unknown.
	Unlistable Reason = "unlistable_folder"
	// Outside is anything that SOURCE does not name, and Silt's own output below it. Listings do not count it.
	Outside Reason = "outside_source"
)

// Filter chooses among the objects of a store.
type Filter struct {
	// Glob is the pattern in SOURCE. It takes the files that it matches, and everything in the folders that it matches.
	Glob string
	// NameGlob is matched against a file's name, or against its key if it has a slash.
	NameGlob string
	// ExcludeGlobs are matched likewise. One that has a slash also leaves out everything in the folders that it matches.
	ExcludeGlobs []string
	// Pattern, if set, must match too.
	Pattern KeyPattern
	// Marker is the name of the file that a folder's files wait for, if they do.
	Marker                        string
	ModifiedAfter, ModifiedBefore time.Time
	// HeedEmpty has empty files compared with the ledger too, for a pipeline in which emptying a file removes its rows.
	HeedEmpty bool
	// Reserved are the stores that Silt writes to.
	Reserved []storage.Store
}

// Source is the set of files that a pipeline loads.
type Source struct {
	Store storage.Store
	// Log, if set, is warned of the folders that can't be listed, and of a pattern that matches nothing.
	Log *slog.Logger

	filter Filter
	root   string
	// levels are the glob's leading parts that each match exactly one name: "logs" and "20*" for "logs/20*/**/*.json".
	levels []string
	// reserved are the keys of the folders that Silt writes to.
	reserved []string
	// unlistable has the folders that Log has been warned of.
	unlistable sync.Map
	noMatch    sync.Once
}

// NewSource checks the filter against the store.
func NewSource(store storage.Store, filter Filter) (*Source, error) {
	filter.Glob = strings.TrimSuffix(filter.Glob, "/")
	for _, glob := range append([]string{filter.Glob, filter.NameGlob}, filter.ExcludeGlobs...) {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("the glob %q is malformed: close its [ or {, or put a backslash before it", glob)
		}
	}
	s := &Source{Store: store, filter: filter, root: store.URL(""), levels: levelsOf(filter.Glob)}
	for _, own := range filter.Reserved {
		folder, below := strings.CutPrefix(own.URL(""), s.root)
		if below && folder == "" {
			return nil, fmt.Errorf("%s is the source, and Silt would also write there: give the table, its state and any bad records or moved files folders of their own, which may be below the source", s.root)
		}
		if below {
			s.reserved = append(s.reserved, folder)
		}
	}
	return s, nil
}

func levelsOf(glob string) (levels []string) {
	for part := range strings.SplitSeq(glob, "/") {
		// A part is malformed on its own when braces hold a slash.
		if part == "" || strings.Contains(part, "**") || !doublestar.ValidatePattern(part) {
			break
		}
		levels = append(levels, part)
	}
	return levels
}

// Root is what the URL of each of the source's files starts with.
func (s *Source) Root() string { return s.root }

// File describes an object of the source's store.
func (s *Source) File(o storage.Object) File {
	return File{URL: s.root + o.Key, Key: o.Key, Version: o.Version, Size: o.Size, Modified: o.Modified, Digest: o.Digest, Quiet: o.Quiet}
}

// Stat describes the version that a key has now.
func (s *Source) Stat(ctx context.Context, key string) (File, error) {
	o, err := s.Store.Stat(ctx, key)
	o.Key = key
	return s.File(o), err
}

// Key is the key of a URL, if that is below the root and can't climb out of it.
func (s *Source) Key(url string) (string, bool) {
	key, below := strings.CutPrefix(url, s.root)
	if !below || key == "" {
		return "", false
	}
	if strings.Contains(key, "..") {
		for part := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '/' || r == '\\' }) {
			if part == ".." {
				return "", false
			}
		}
	}
	return key, true
}

// Check says why a file is not input, or nothing if it is.
func (s *Source) Check(f File) Reason {
	if why := s.CheckName(f.URL); why != "" {
		return why
	}
	after, before := s.filter.ModifiedAfter, s.filter.ModifiedBefore
	switch {
	case f.Announced: // judged once its own time is known
	case !after.IsZero() && !f.Modified.After(after), !before.IsZero() && !f.Modified.Before(before):
		return OutOfTime
	}
	if f.Size == 0 {
		return Empty
	}
	return ""
}

// Heeds reports whether a file for which Check returned why is to be compared with the ledger: it is input, or empty with HeedEmpty.
func (s *Source) Heeds(why Reason) bool { return why == "" || why == Empty && s.filter.HeedEmpty }

// CheckName is the part of Check that needs only the URL.
func (s *Source) CheckName(url string) Reason {
	key, inside := s.Key(url)
	switch {
	case !inside || s.isReserved(key) || !s.matchesGlob(key):
		return Outside
	case strings.HasSuffix(key, "/") || strings.HasSuffix(key, "_$folder$"):
		return FolderMarker
	case HiddenPart(key) != "":
		return Hidden
	case strings.HasSuffix(key, "._COPYING_"):
		return Copying
	case s.isMarker(key):
		return FolderMarker
	case !s.matchesName(key):
		return GlobFilter
	case s.excludes(key):
		return ExcludeGlob
	case s.filter.Pattern != nil && !s.filter.Pattern.Matches(key):
		return PathPattern
	}
	return ""
}

func (s *Source) isReserved(key string) bool {
	for _, folder := range s.reserved {
		if strings.HasPrefix(key, folder) {
			return true
		}
	}
	return false
}

func (s *Source) matchesGlob(key string) bool {
	return s.filter.Glob == "" || matchesOrHolds(s.filter.Glob, key)
}

func (s *Source) excludes(key string) bool {
	return slices.ContainsFunc(s.filter.ExcludeGlobs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(key))
		}
		return matchesOrHolds(strings.Trim(strings.TrimPrefix(glob, "./"), "/"), key)
	})
}

// matchesOrHolds reports whether a glob matches a key, or a folder above it.
func matchesOrHolds(glob, key string) bool {
	for !doublestar.MatchUnvalidated(glob, key) {
		slash := strings.LastIndexByte(key, '/')
		if slash < 0 {
			return false
		}
		key = key[:slash]
	}
	return true
}

func (s *Source) matchesName(key string) bool {
	glob := s.filter.NameGlob
	if glob == "" {
		return true
	}
	if !strings.Contains(glob, "/") {
		key = path.Base(key)
	}
	return doublestar.MatchUnvalidated(glob, key)
}

// HiddenPart is a key up to the end of its first hidden name, or nothing if it has none: "a/_tmp/" for "a/_tmp/b.json".
func HiddenPart(key string) string {
	for rest, more := key, true; more; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		partition := more && strings.Contains(name, "=")
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !partition {
			return key[:len(key)-len(rest)]
		}
	}
	return ""
}

// Writes reports whether a URL, which may be outside the source, is of Silt's own output.
func (s *Source) Writes(url string) bool {
	return slices.ContainsFunc(s.filter.Reserved, func(own storage.Store) bool {
		// A reserved folder that contains the source does not count, or every source file would be taken for output.
		return strings.HasPrefix(url, own.URL("")) && !strings.HasPrefix(s.root, own.URL(""))
	})
}

// ReportUnlistable warns of a folder the first time that it can't be listed.
func (s *Source) ReportUnlistable(folder string, err error) {
	if _, known := s.unlistable.LoadOrStore(folder, true); !known && s.Log != nil {
		s.Log.Warn("A folder can't be listed, so its files are not loaded until it can; the rest are. Grant the right to list it, or leave it out of SOURCE.",
			"folder", s.root+folder, "error", err)
	}
}

// Prefix is what every key of the source starts with.
func (s *Source) Prefix() string {
	prefix := s.filter.Glob
	if special := strings.IndexAny(prefix, `*?[{\`); special >= 0 {
		prefix = strings.TrimSuffix(prefix[:special], "/")
	}
	if narrow, ok := s.filter.Pattern.(interface{ Prefix() string }); ok && strings.HasPrefix(narrow.Prefix(), prefix) {
		return narrow.Prefix()
	}
	return prefix
}

// Enters reports whether a folder, whose key ends in a slash, could hold input.
func (s *Source) Enters(folder string) bool {
	if s.isReserved(folder) || s.filter.Pattern != nil && !s.filter.Pattern.Enters(folder) {
		return false
	}
	for _, level := range s.levels {
		name, rest, found := strings.Cut(folder, "/")
		if !found {
			break
		}
		if !doublestar.MatchUnvalidated(level, name) {
			return false
		}
		folder = rest
	}
	return true
}

// Prunes reports whether Enters may rule out folders below a prefix, so that listing folder by folder is worth its requests.
func (s *Source) Prunes(prefix string) bool {
	for _, folder := range s.reserved {
		if strings.HasPrefix(folder, prefix) {
			return true
		}
	}
	// The glob's last level is most often a file's name, and prunes too little to be worth a request for each folder.
	for depth := strings.Count(prefix, "/"); depth < len(s.levels) && depth < strings.Count(s.filter.Glob, "/"); depth++ {
		if s.levels[depth] != "*" {
			return true
		}
	}
	return prefix == "" && len(s.levels) > 0 || s.filter.Pattern != nil && s.filter.Pattern.Prunes(prefix)
}

// File is one version of one source object.
type File struct {
	// URL is the file's identity, however it was found.
	URL string
	// Key is its name in the source's store, whose root is the folder above any glob.
	Key      string
	Version  string
	Size     int64
	Modified time.Time
	// Announced reports that the file is known only from a bucket's event, so Modified is the event's time, not exactly the object's.
	Announced bool
	// Digest and Quiet are copied from storage.Object. They are set only by a listing or a Stat, not by an event.
	Digest string
	Quiet  time.Duration
}
