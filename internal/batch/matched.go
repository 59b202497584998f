package batch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// matchedKey is the key of the object which notes that a name in an option, such as --exclude-columns ssn, has matched a field.
// An excluded field is in no schema, so without the note a later load could not tell the name from a typo.
func matchedKey(option, name string) string {
	sum := sha256.Sum256([]byte(option + "\n" + name))
	return fmt.Sprintf("_schemas/matched-%x", sum[:16])
}

// hasMatched reports whether noteMatch was ever called for a name.
func (l *Loader) hasMatched(ctx context.Context, option, name string) (bool, error) {
	_, err := l.config.Schemas.Stat(ctx, matchedKey(option, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// noteMatch records that a name in an option has met a field.
func (l *Loader) noteMatch(ctx context.Context, option, name string) error {
	note, _ := json.Marshal(map[string]string{"option": option, "name": name}) // strings, which can't fail
	if err := l.config.Schemas.Create(ctx, matchedKey(option, name), fmt.Appendf(nil, "v1\n%s\n", note)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
