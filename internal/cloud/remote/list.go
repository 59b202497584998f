package remote

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// Page is one reply of a listing.
type Page struct {
	Objects []storage.Object
	// Next is the token of the next page. Only its absence ends a listing: a page may be empty.
	Next string
	// LastByName is set if the server has real folders, which it orders by name: "a" and all below it
	// come before "a.json", unlike their keys. It is the page's last name, which may be a folder's.
	LastByName string
}

var errStopped = errors.New("the caller stopped the listing")

func (s *store) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		err := s.list(ctx, q, func(o storage.Object) error {
			if !yield(o, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(storage.Object{}, s.describe(stores.OpList, q.Prefix, err))
		}
	}
}

// mostHeld bounds the objects that wait for a name that sorts before them.
const mostHeld = 50 * stores.PageSize

var errOutOfOrder = errors.New("the server listed a name out of order, perhaps because it had only just appeared")

var errSamePage = errors.New("the server gave one page of the listing twice: it, and any proxy before it, must honour the page's token")

func (s *store) list(ctx context.Context, q storage.Query, visit func(storage.Object) error) error {
	var held []storage.Object
	reached, request := q.After, q
	request.After = startAfter(q)
	order := folderOrder{store: s, prefix: q.Prefix}
	for token := ""; ; {
		var page Page
		err := retry(ctx, func(ctx context.Context) (err error) {
			page, err = s.bucket.List(ctx, request, token)
			return err
		})
		if err != nil {
			return err
		}
		if token != "" && page.Next == token {
			return errSamePage
		}
		objects := slices.Concat(page.Objects, held)
		slices.SortFunc(objects, func(a, b storage.Object) int { return strings.Compare(a.Key, b.Key) })
		ready := len(objects)
		if page.Next != "" && !q.Shallow && (page.LastByName != "" || len(held) > 0) {
			if ready, err = order.ready(ctx, objects, page.LastByName); err != nil {
				return err
			}
		}
		// The next page may hold a name that sorts before this one's last folders.
		for page.Next != "" && ready > 0 && objects[ready-1].Folder {
			ready--
		}
		for _, o := range objects[:ready] {
			if o.Key <= q.After && (!o.Folder || !strings.HasPrefix(q.After, o.Key)) {
				continue
			}
			if page.LastByName != "" && !q.Shallow && o.Key <= reached {
				return errOutOfOrder
			}
			if err := visit(o); err != nil {
				return err
			}
			reached = o.Key
		}
		if held, token = objects[ready:], page.Next; token == "" {
			return nil
		}
		if len(held) > mostHeld && !q.Shallow {
			return s.walk(ctx, q.Prefix, reached, visit)
		}
	}
}

// startAfter is a start that servers agree on. MinIO refuses one outside the
// prefix, and a shallow listing that starts inside a folder leaves that folder out.
func startAfter(q storage.Query) string {
	rest, inside := strings.CutPrefix(q.After, q.Prefix)
	if !inside {
		return ""
	}
	if name, _, nested := strings.Cut(rest, "/"); nested && q.Shallow {
		return q.Prefix + name
	}
	return q.After
}

// walk lists one level, and each of its folders apart, which gives key order on any server.
func (s *store) walk(ctx context.Context, prefix, after string, visit func(storage.Object) error) error {
	return s.list(ctx, storage.Query{Prefix: prefix, After: after, Shallow: true}, func(o storage.Object) error {
		if o.Folder {
			return s.list(ctx, storage.Query{Prefix: o.Key, After: after}, visit)
		}
		return visit(o)
	})
}
