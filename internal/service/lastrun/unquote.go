package lastrun

import (
	"context"
	"time"

	"github.com/silt/silt/storage"
)

const unquotedError = "its error is no longer kept, because values have since been erased from the table"

// Unquote takes the error out of a note from before a time, since it may quote a row. The note still says that the run stopped.
func Unquote(ctx context.Context, state storage.Store, before time.Time) error {
	note, err := Read(ctx, state)
	if err != nil || note.Error == "" || note.Time.IsZero() || note.Time.After(before) {
		return err
	}
	note.Error = unquotedError
	return Write(ctx, state, note)
}
