package stores

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/silt/silt/storage"
)

// abandonedAfter is the age at which a temporary file is taken to be left from a crash.
const abandonedAfter = 24 * time.Hour

var errStopped = errors.New("the caller stopped the listing")

func (l *local) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		info, err := os.Stat(l.dir)
		if err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is a file, not a folder: %w", l.dir, fs.ErrInvalid)
		}
		folder := q.Prefix[:strings.LastIndexByte(q.Prefix, '/')+1]
		if err == nil && folder != "" {
			_, err = l.path(strings.TrimSuffix(folder, "/"))
		}
		if err == nil {
			err = l.walk(ctx, folder, q, yield)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(storage.Object{}, err)
		}
	}
}

func (l *local) walk(ctx context.Context, folder string, q storage.Query, yield func(storage.Object, error) bool) error {
	for from := ""; ; {
		if err := ctx.Err(); err != nil {
			return err
		}
		part, err := l.readFolder(folder, q, from)
		if err != nil {
			return err
		}
		for page := range slices.Chunk(part.entries, statPage) {
			if err := l.walkPage(ctx, page, q, yield); err != nil {
				return err
			}
			clear(page)
		}
		if from = part.next; from == "" {
			return nil
		}
	}
}

func (l *local) walkPage(ctx context.Context, page []folderEntry, q storage.Query, yield func(storage.Object, error) bool) error {
	for i, found := range l.statAll(page) {
		switch {
		case found.Folder && !q.Shallow:
			if err := l.walk(ctx, page[i].key, q, yield); err != nil {
				return err
			}
		case absent(found.err):
		case found.err != nil:
			return found.err
		case !yield(found.Object, nil):
			return errStopped
		}
	}
	return nil
}

// statPage is how many entries are looked up ahead of the listing.
const statPage = 2048

type statResult struct {
	storage.Object
	err error
}

// statAll shares the look-ups of a large folder among the cores.
func (l *local) statAll(entries []folderEntry) []statResult {
	results := make([]statResult, len(entries))
	stat := func(from, to int) {
		for i := from; i < min(to, len(entries)); i++ {
			results[i].Object, results[i].err = l.statEntry(entries[i])
		}
	}
	if len(entries) < statPage/8 {
		stat(0, len(entries))
		return results
	}
	var running sync.WaitGroup
	for from, share := 0, len(entries)/runtime.GOMAXPROCS(0)+1; from < len(entries); from += share {
		running.Go(func() { stat(from, from+share) })
	}
	running.Wait()
	return results
}

func (l *local) statEntry(e folderEntry) (storage.Object, error) {
	if strings.HasSuffix(e.key, "/") {
		return storage.Object{Key: e.key, Folder: true, Link: e.link}, nil
	}
	stat := os.Lstat
	if e.link != nil {
		stat = os.Stat
	}
	info, err := stat(l.dir + string(filepath.Separator) + filepath.FromSlash(e.key))
	if err != nil {
		return storage.Object{}, err
	}
	object := localObject(e.key, info)
	object.Link = e.link
	return object, nil
}

// readFolder returns what the query wants of one folder, from a key on, as far as memory allows.
func (l *local) readFolder(folder string, q storage.Query, from string) (*folderPart, error) {
	part := &folderPart{from: from}
	aside, err := l.readEntries(folder, q, part)
	if len(aside) > 0 {
		for _, leftover := range aside {
			settleLeftover(leftover)
		}
		part = &folderPart{from: from}
		_, err = l.readEntries(folder, q, part) // for the files that were put back
	}
	part.sort()
	return part, err
}

// readEntries fills a part, and returns the paths of the folders that deletes have moved files aside to.
func (l *local) readEntries(folder string, q storage.Query, part *folderPart) (aside []string, err error) {
	dir, err := os.Open(filepath.Join(l.dir, filepath.FromSlash(folder)))
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	resolved := folderURL(realPath(dir.Name()))
	linked := resolved != l.URL(folder)
	for {
		page, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) || absent(err) {
			return aside, nil
		} else if err != nil {
			return nil, err
		}
		for _, found := range page {
			if strings.HasPrefix(found.Name(), asidePrefix) {
				aside = append(aside, filepath.Join(dir.Name(), found.Name()))
				continue
			}
			target := l.resolve(dir.Name(), found)
			if target == nil {
				continue
			}
			e := folderEntry{key: folder + found.Name()}
			if target.IsDir() {
				e.key += "/"
			}
			if found.Type()&fs.ModeSymlink != 0 {
				e.link = describeLink(filepath.Join(dir.Name(), found.Name()), target.IsDir())
			} else if linked {
				e.link = &storage.Link{Target: resolved + e.key[len(folder):]}
			}
			if strings.HasPrefix(e.key, q.Prefix) && (e.key > q.After || target.IsDir() && strings.HasPrefix(q.After, e.key)) {
				part.add(e)
			}
		}
	}
}

func describeLink(path string, toFolder bool) *storage.Link {
	link := &storage.Link{Target: folderURL(realPath(path)), Made: time.Now()}
	if !toFolder {
		link.Target = strings.TrimSuffix(link.Target, "/")
	}
	if info, err := os.Lstat(path); err == nil {
		link.Made = info.ModTime()
	}
	return link
}

// resolve follows a link, and returns nil for what is neither an object nor a folder to enter.
func (l *local) resolve(dir string, e fs.DirEntry) fs.DirEntry {
	if strings.HasPrefix(e.Name(), tempPrefix) {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
		return nil
	}
	if e.IsDir() || e.Type().IsRegular() {
		return e
	}
	path := filepath.Join(dir, e.Name())
	target, err := os.Stat(path)
	if err == nil && (target.Mode().IsRegular() || target.IsDir() && !l.reachedOtherwise(path, target)) {
		return fs.FileInfoToDirEntry(target)
	}
	return nil
}

// reachedOtherwise reports a link to a folder inside the root, which is listed
// under its own name, or to one above the link, which would be a loop.
func (l *local) reachedOtherwise(link string, target fs.FileInfo) bool {
	if rel, err := filepath.Rel(l.dir, realPath(link)); err == nil && filepath.IsLocal(rel) {
		return true
	}
	for dir := link; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if above, err := os.Stat(dir); err == nil && os.SameFile(above, target) {
			return true
		}
	}
	return false
}
