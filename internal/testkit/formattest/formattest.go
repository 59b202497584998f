// Package formattest reads a file through a format and spells out all that happened, for tests to compare.
package formattest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
)

// File is a file in memory.
func File[Content string | []byte](content Content) format.Input {
	data := []byte(content)
	return format.Input{URL: "file:///file", Size: int64(len(data)), Stream: bytes.NewReader(data), At: bytes.NewReader(data)}
}

// Part is one part of a file.
func Part(in format.Input, part format.Part) format.Input {
	in.Stream, in.Part = io.NewSectionReader(in.At, part.Start, in.Size), &part
	return in
}

// New makes a format with the given flags.
func New(t testing.TB, newFormat func(options.Options) (format.Format, error), flags map[string]string) format.Format {
	t.Helper()
	o, err := options.Parse(flags)
	if err != nil {
		t.Fatal(err)
	}
	f, err := newFormat(o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Result is what came of reading a file.
type Result struct {
	// Records has each record as JSON, or as "corrupt: " and its text.
	Records []string
	// Lines has each record's line.
	Lines   []int64
	Notices []string
	// Err is what failed the file.
	Err error
}

// Read reads a file to its end. It fails the test on a record that is not valid UTF-8, which no format may yield.
func Read(t testing.TB, f format.Format, in format.Input) (result Result) {
	t.Helper()
	in.Notice = func(text string) { result.Notices = append(result.Notices, text) }
	reader, err := f.Open(in)
	if err != nil {
		return Result{Err: err}
	}
	defer reader.Close()
	for {
		record, err := reader.Next()
		if corrupt, is := errors.AsType[*format.Corrupt](err); is {
			result.Records = append(result.Records, fmt.Sprintf("corrupt: %s", corrupt.Text))
		} else if err == io.EOF {
			return result
		} else if err != nil {
			result.Err = err
			return result
		} else if json := record.AppendJSON(nil); utf8.Valid(json) {
			result.Records = append(result.Records, string(json))
		} else {
			t.Fatalf("a record is not UTF-8: %q", json)
		}
		result.Lines = append(result.Lines, reader.Line())
	}
}

// Case is a file and what must come of it.
type Case struct {
	Name, File string
	Flags      map[string]string
	Records    []string
	// Says is part of the error or of a notice. If it is empty there must be neither.
	Says string
}

// Run checks each case twice on one format, so that what a file leaves behind would show.
func Run(t *testing.T, newFormat func(options.Options) (format.Format, error), cases []Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			f := New(t, newFormat, c.Flags)
			for range 2 {
				got := Read(t, f, File(c.File))
				if !slices.Equal(got.Records, c.Records) {
					t.Fatalf("records:\n%s\nwant:\n%s\nerror: %v", strings.Join(got.Records, "\n"), strings.Join(c.Records, "\n"), got.Err)
				}
				if got.Err != nil {
					got.Notices = append(got.Notices, "error: "+got.Err.Error())
				}
				if said := strings.Join(got.Notices, "\n"); !strings.Contains(said, c.Says) || c.Says == "" && said != "" {
					t.Fatalf("said %q, want %q", said, c.Says)
				}
			}
		})
	}
}
