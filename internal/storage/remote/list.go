package remote

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/silt/silt/internal/storage"
)

// Page is one reply of a listing.
type Page struct {
	Objects []storage.Object
	// Next is the token of the next page. Only its absence ends a listing: a page may be empty.
	Next string
	// ByName says that the page has real folders, which the server orders by
	// name: "a" and all below it come before "a.json", unlike their keys.
	ByName bool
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
			yield(storage.Object{}, s.describe(storage.OpList, q.Prefix, err))
		}
	}
}

func (s *store) list(ctx context.Context, q storage.Query, visit func(storage.Object) error) error {
	var held []storage.Object
	reached, request := q.After, q
	request.After = startAfter(q)
	for token := ""; ; {
		var page Page
		err := retry(ctx, func(ctx context.Context) (err error) {
			page, err = s.bucket.List(ctx, request, token)
			return err
		})
		if err != nil {
			return err
		}
		if page.ByName && !q.Shallow {
			return s.walk(ctx, q.Prefix, reached, visit)
		}
		objects := slices.Concat(page.Objects, held)
		slices.SortFunc(objects, func(a, b storage.Object) int { return strings.Compare(a.Key, b.Key) })
		ready := len(objects)
		// The next page may hold a name that sorts before this one's last folders.
		for page.Next != "" && ready > 0 && objects[ready-1].Folder {
			ready--
		}
		for _, o := range objects[:ready] {
			if o.Key > q.After || o.Folder && strings.HasPrefix(q.After, o.Key) {
				if err := visit(o); err != nil {
					return err
				}
				reached = o.Key
			}
		}
		if held, token = objects[ready:], page.Next; token == "" {
			return nil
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

// walk lists folder by folder, which gives key order on any server.
func (s *store) walk(ctx context.Context, prefix, after string, visit func(storage.Object) error) error {
	return s.list(ctx, storage.Query{Prefix: prefix, After: after, Shallow: true}, func(o storage.Object) error {
		if o.Folder {
			return s.walk(ctx, o.Key, after, visit)
		}
		return visit(o)
	})
}
