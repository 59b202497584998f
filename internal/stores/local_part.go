package stores

import (
	"runtime/debug"
	"slices"
	"strings"

	"github.com/silt/silt/storage"
)

type folderEntry struct {
	key  string // a folder's ends in "/", which puts it in the order of its files' keys
	link *storage.Link
}

// bytes is about the memory that the entry takes, with its share of a slice that grows.
func (e folderEntry) bytes() int64 { return int64(len(e.key)) + 40 }

// folderPart is the first entries of a folder from some key on.
//
// A file system gives names in no order, so to list them in order they must be held. A folder with
// more names than fit in memory is read several times, and each time the next part is kept.
type folderPart struct {
	entries []folderEntry
	// from is the least key that is kept. next, if set, is the least that was left out.
	from, next  string
	held, limit int64
}

// sortingShare is how much of the garbage collector's limit, which follows --memory-limit, a part may take.
const sortingShare = 6

func (p *folderPart) add(e folderEntry) {
	if e.key < p.from || p.next != "" && e.key >= p.next {
		return
	}
	if p.limit == 0 {
		p.limit = debug.SetMemoryLimit(-1) / sortingShare // A negative limit only asks.
	}
	if p.entries, p.held = append(p.entries, e), p.held+e.bytes(); p.held <= p.limit {
		return
	}
	p.sort()
	for len(p.entries) > 1 && p.held > p.limit/4*3 {
		last := &p.entries[len(p.entries)-1]
		p.next, p.held = last.key, p.held-last.bytes()
		*last, p.entries = folderEntry{}, p.entries[:len(p.entries)-1]
	}
}

func (p *folderPart) sort() {
	slices.SortFunc(p.entries, func(a, b folderEntry) int { return strings.Compare(a.key, b.key) })
}
