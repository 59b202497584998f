package listing

import (
	"strings"

	"github.com/silt/silt/discovery"
)

// unmatched follows what a source's pattern passes over in one listing.
type unmatched struct {
	source *discovery.Source
	// folder is the last one that the pattern ruled out.
	folder string
	// example is a key that did not match: a file's, if the listing has met one.
	example string
	// anyMatched is set once a file has matched, or may have.
	anyMatched bool
}

// repeats notes why an entry is passed over, and reports whether it has been counted already.
// A folder that the pattern rules out counts once, whether or not the listing went through it.
func (u *unmatched) repeats(e entry, why discovery.Reason) bool {
	switch why {
	case discovery.Empty, discovery.OutOfTime, discovery.Unlistable:
		u.anyMatched = true
	case discovery.PathPattern:
		if u.example == "" || strings.HasSuffix(u.example, "/") && !e.Folder {
			u.example = e.Key
		}
		if u.folder != "" && strings.HasPrefix(e.Key, u.folder) {
			return true
		}
		u.folder = ruledOutFolder(u.source, e.Key)
	}
	return false
}

// ruledOutFolder is the topmost folder of a key that can hold no input, if there is one.
func ruledOutFolder(source *discovery.Source, key string) (folder string) {
	for slash := strings.LastIndexByte(key, '/'); slash >= 0 && !source.Enters(key[:slash+1]); slash = strings.LastIndexByte(key[:slash], '/') {
		folder = key[:slash+1]
	}
	return folder
}
