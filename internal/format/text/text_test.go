package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/formattest"
)

func TestLines(t *testing.T) {
	formattest.Run(t, New, []formattest.Case{
		{Name: "every line end", File: "a\n\n b \r\nc\rd", Records: []string{`{"value":"a"}`, `{"value":""}`, `{"value":" b "}`, `{"value":"c"}`, `{"value":"d"}`}},
		{Name: "not UTF-8", File: "\xe9\na\n", Records: []string{"corrupt: \xe9", `{"value":"a"}`}},
		{Name: "too long", File: strings.Repeat("x", 200), Flags: map[string]string{"max-record-bytes": "100"}, Says: "--max-record-bytes"},
		{Name: "empty"},
	})
}

func TestBinaryFile(t *testing.T) {
	formattest.Run(t, NewBinary, []formattest.Case{
		{Name: "bytes as stored", File: "\x1f\x8b\x00",
			Records: []string{`{"path":"file:///file","modificationTime":"0001-01-01T00:00:00Z","length":3,"content":"H4sA"}`}},
		{Name: "too long", File: strings.Repeat("x", 200), Flags: map[string]string{"max-record-bytes": "100"}, Says: "--max-record-bytes"},
	})
}

func FuzzLines(f *testing.F) {
	f.Add(strings.Repeat("a\r\nbc\rd\n\n", 30))
	whole, sliding := formattest.New(f, New, nil), formattest.New(f, New, map[string]string{"max-record-bytes": "40"})
	f.Fuzz(func(t *testing.T, file string) {
		want, got := formattest.Read(t, whole, formattest.File(file)), formattest.Read(t, sliding, formattest.File(file))
		if want.Err == nil && got.Err == nil && !slices.Equal(got.Records, want.Records) {
			t.Fatalf("a small window gave %q, want %q", got.Records, want.Records)
		}
	})
}
