package schema

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
)

// matchedKey is where the store notes that a name in an option, such as --exclude-columns ssn, has met a field.
// An excluded field is in no schema, so nothing else tells a later run that the name is no slip.
func matchedKey(option, name string) string {
	sum := sha256.Sum256([]byte(option + "\n" + name))
	return fmt.Sprintf("%smatched-%x", folder, sum[:16])
}

// HasMatched reports whether NoteMatch was ever called for a name.
func (s *Store) HasMatched(ctx context.Context, option, name string) (bool, error) {
	_, err := s.objects.Stat(ctx, matchedKey(option, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// NoteMatch records that a name in an option has met a field.
func (s *Store) NoteMatch(ctx context.Context, option, name string) error {
	note := marshal(map[string]string{"option": option, "name": name})
	if err := s.objects.Create(ctx, matchedKey(option, name), fmt.Appendf(nil, "%s\n%s\n", formatLine, note)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
