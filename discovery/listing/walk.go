package listing

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	page = stores.PageSize
	// crowded is the number of folders in one page past which a request for each costs more than it saves.
	crowded = 16
)

// entry is an object, or a folder that was not entered.
type entry struct {
	storage.Object
	// unlistable is why the folder could not be listed, if that was tried.
	unlistable error
	// ruledOut marks a folder that can hold no input.
	ruledOut bool
}

type emit func(entry) error

// walker goes through the folders of a source.
type walker struct {
	source *discovery.Source
	// strict fails the listing at a folder that can't be listed.
	strict bool
	slots  chan struct{}
}

func newWalker(source *discovery.Source, strict bool) *walker {
	return &walker{source: source, strict: strict, slots: make(chan struct{}, parallelism)}
}

// walk emits everything below a prefix. It lists a bucket straight through, which costs the fewest requests,
// unless folders can be pruned, the first page shows them large enough to be listed side by side, or a page is wasted.
func (w *walker) walk(ctx context.Context, prefix, after string, out emit) error {
	if stores.IsLocal(w.source.Store) || w.source.Prunes(prefix) {
		return w.byFolder(ctx, prefix, after, out)
	}
	var count, folders int
	var folder, pageEnd string
	for o, err := range w.source.Store.List(ctx, storage.Query{Prefix: prefix, After: after}) {
		if errors.Is(err, fs.ErrPermission) { // Where folders have rights of their own, as on ADLS, it may be for one of them alone.
			return w.byFolder(ctx, prefix, after, out)
		} else if err != nil {
			return err
		}
		if err := out(entry{Object: o}); err != nil {
			return err
		}
		if after, count = o.Key, count+1; count%page == 0 {
			if w.wasted(pageEnd, after) {
				return w.byFolder(ctx, prefix, after, out)
			}
			pageEnd = after
		}
		if count > page {
			continue
		}
		if f := folderOf(prefix, o.Key); f != folder && f != "" {
			folder, folders = f, folders+1
		}
		if count == page && folders > 0 && folders < crowded {
			return w.byFolder(ctx, prefix, after, out)
		}
	}
	return nil
}

// wasted reports whether all keys from first to last are in one folder that can hold no input.
func (w *walker) wasted(first, last string) bool {
	folder := ruledOutFolder(w.source, last)
	return folder != "" && strings.HasPrefix(first, folder)
}

// byFolder lists one level, and walks each folder that is worth entering.
func (w *walker) byFolder(ctx context.Context, prefix, after string, out emit) error {
	ahead := w.lookAhead(ctx, out)
	defer ahead.stop()

	// Stores disagree on whether a shallow listing names the folder that it starts inside.
	started := folderOf(prefix, after)
	if started != "" && w.source.Enters(started) && discovery.HiddenPart(started) == "" {
		if err := ahead.folder(started, after); err != nil {
			return err
		}
	}
	for o, err := range w.source.Store.List(ctx, storage.Query{Prefix: prefix, After: after, Shallow: true}) {
		switch {
		case err != nil && ctx.Err() == nil && w.passesOver(prefix, err):
			err = ahead.object(entry{Object: storage.Object{Key: prefix, Folder: true}, unlistable: err})
		case err != nil:
		case !o.Folder || o.Key == prefix || !strings.HasSuffix(o.Key, "/"):
			err = ahead.object(entry{Object: o})
		case o.Key == started:
		case !w.source.Enters(o.Key):
			err = ahead.object(entry{Object: o, ruledOut: true})
		case discovery.HiddenPart(o.Key) != "":
			err = ahead.object(entry{Object: o})
		default:
			err = ahead.folder(o.Key, "")
		}
		if err != nil {
			return err
		}
	}
	return ahead.flush(0)
}

// passesOver reports whether an error is the fault of one folder below the source. Any other than a denial is, in a bucket, an outage.
func (w *walker) passesOver(prefix string, err error) bool {
	ofFolder := errors.Is(err, fs.ErrPermission) || stores.IsLocal(w.source.Store) && !errors.Is(err, fs.ErrNotExist)
	return ofFolder && !w.strict && prefix != w.source.Prefix()
}

// folderOf is the folder directly below a prefix that holds the key, if any does.
func folderOf(prefix, key string) string {
	rest, below := strings.CutPrefix(key, prefix)
	if slash := strings.IndexByte(rest, '/'); below && slash >= 0 {
		return key[:len(prefix)+slash+1]
	}
	return ""
}
