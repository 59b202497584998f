package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// checkKey stays in the store, so that later checks take one request and no right to delete.
const checkKey = "_silt_create_check"

// ErrOverwrites reports a store that lets a create replace an object.
var ErrOverwrites = errors.New("the store does not refuse to create an object that exists, so two commits could overwrite each other")

// CheckCreate proves that a store refuses a second create, on which every
// commit relies. Some S3-compatible servers and proxies ignore the condition.
func CheckCreate(ctx context.Context, s Store) error {
	if strings.HasPrefix(s.URL(""), string(File)+"://") {
		return nil // A hard link never replaces a file.
	}
	for range 2 {
		err := s.Create(ctx, checkKey, []byte("v1\nSilt creates this object twice to check that the second try is refused.\n"))
		if errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w; use a server that honours If-None-Match on writes", s.URL(""), ErrOverwrites)
}
