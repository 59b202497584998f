package remote

import (
	"context"
	"errors"
	"sort"
	"strings"

	"github.com/silt/silt/storage"
)

// folderOrder puts the listing of a server with real folders into key order, without a request for each folder.
//
// The two orders differ only where a folder has a sibling that goes on from its name with a
// character below "/". The server sends a/1, a/2, a-b, a.json, and key order is a-b, a.json, a/1, a/2.
// Sorting mends that within a page. For the folders that a page ends in, the server is asked if they have such a sibling.
type folderOrder struct {
	store  *store
	prefix string
	// overtaken has the answers for the folders that the last page ended in.
	overtaken map[string]bool
}

// ready counts the sorted objects before which no later page can put a key. Last is the page's last name, if it has any.
func (f *folderOrder) ready(ctx context.Context, objects []storage.Object, last string) (int, error) {
	bound, answers := last, map[string]bool{}
	for end := len(f.prefix); end < len(last); end++ {
		if last[end] != '/' {
			continue
		}
		folder := last[:end]
		overtaken, known := f.overtaken[folder]
		if !known {
			var err error
			if overtaken, err = f.isOvertaken(ctx, folder); err != nil {
				return 0, err
			}
		}
		if answers[folder] = overtaken; overtaken {
			bound = folder
			break
		}
	}
	f.overtaken = answers
	return sort.Search(len(objects), func(i int) bool { return objects[i].Key > bound }), nil
}

// isOvertaken looks at the first key that starts with a folder's name.
func (f *folderOrder) isOvertaken(ctx context.Context, folder string) (overtaken bool, err error) {
	err = f.store.list(ctx, storage.Query{Prefix: folder, Shallow: true}, func(o storage.Object) error {
		overtaken = strings.TrimPrefix(o.Key, folder) < "/"
		return errStopped
	})
	if errors.Is(err, errStopped) {
		err = nil
	}
	return overtaken, err
}
