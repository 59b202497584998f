package listing

import (
	"context"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/storage"
)

// links picks the one name under which a local file loads, of all that links give it. That is its own name if this is
// input, and otherwise the name through the oldest link, so that a link made later never loads the file again.
type links struct {
	source *discovery.Source
	// to has the source's links by their targets. It is filled when it is first needed.
	to map[string][]route
}

// route is a way to a file or folder: its key through a link, and when that link was made.
type route struct {
	key  string
	made time.Time
}

func (r route) before(other route) bool {
	return r.made.Before(other.made) || r.made.Equal(other.made) && r.key < other.key
}

// repeats reports whether a file that was reached through a link loads under another name, or is Silt's own output.
func (l *links) repeats(ctx context.Context, o storage.Object) bool {
	target := o.Link.Target
	if l.source.CheckName(target) == "" || l.source.Writes(target) {
		return true
	}
	if l.to == nil {
		l.to = map[string][]route{}
		l.gather(ctx, "")
	}
	first := route{}
	// A link may lead to the file itself, or to any folder above it.
	for end := len(target); end > 0; end = strings.LastIndexByte(target[:end-1], '/') + 1 {
		for _, r := range l.to[target[:end]] {
			r.key += target[end:]
			if l.source.CheckName(l.source.Root()+r.key) == "" && (first.key == "" || r.before(first)) {
				first = r
			}
		}
	}
	return first.key != "" && first.key != o.Key
}

// gather leaves errors to the listing itself, which meets them too.
func (l *links) gather(ctx context.Context, folder string) {
	for o, err := range l.source.Store.List(ctx, storage.Query{Prefix: folder, Shallow: true}) {
		if err != nil {
			return
		}
		if o.Link != nil && !o.Link.Made.IsZero() {
			l.to[o.Link.Target] = append(l.to[o.Link.Target], route{o.Key, o.Link.Made})
		}
		if o.Folder && l.source.Enters(o.Key) && discovery.HiddenPart(o.Key) == "" {
			l.gather(ctx, o.Key)
		}
	}
}
