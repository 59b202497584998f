package lastrun

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/silt/silt/internal/stores"
)

func TestLongErrorIsCutBetweenCharacters(t *testing.T) {
	state := stores.NewLocal(t.TempDir())
	if err := Write(t.Context(), state, Note{Error: strings.Repeat("東", longestError)}); err != nil {
		t.Fatal(err)
	}
	note, err := Read(t.Context(), state)
	if err != nil || !strings.Contains(note.Error, "東 … 東") || strings.ContainsRune(note.Error, utf8.RuneError) {
		t.Errorf("%v; the note has %q", err, strings.Trim(note.Error, "東"))
	}
}
