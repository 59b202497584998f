package cdc

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/testkit/formattest"
)

func parse(t *testing.T, layers ...options.Settings) options.Options {
	t.Helper()
	o, err := options.Parse(append([]options.Settings{{"keys": "id"}}, layers...)...)
	if err != nil {
		t.Fatal(err)
	}
	return Options(o)
}

// read calls each for every row of a file, and returns all that was said: notices, refusals and any error.
func read(t *testing.T, o options.Options, name, content string, each func(value.Value)) string {
	t.Helper()
	kind, err := formats.Lookup(formats.Named(name))
	if err != nil {
		t.Fatal(err)
	}
	f, err := Wrap(kind, o.Keyed.CDC).New(o)
	if err != nil {
		return "options: " + err.Error()
	}
	var said []string
	in := formattest.File(content)
	in.URL, in.Notice = "file:///landing/"+name, func(text string) { said = append(said, "notice: "+text) }
	reader, err := f.Open(in)
	for err == nil {
		var row value.Value
		if row, err = reader.Next(); err == nil {
			each(row)
		} else if corrupt, is := errors.AsType[*format.Corrupt](err); is {
			said, err = append(said, "refused: "+corrupt.Reason), nil
		}
	}
	if err != io.EOF {
		said = append(said, "failed: "+err.Error())
	}
	return strings.Join(said, "\n")
}

// example is a file and what must come of it.
type example struct {
	name, file, content string
	flags               options.Settings
	// rows are JSON without _sequence and _changed_at, which have tests of their own.
	rows []string
	// says is part of what is said. If it is empty, nothing may be.
	says string
}

func (e example) check(t *testing.T, tool options.Tool) {
	t.Run(e.name, func(t *testing.T) {
		var rows []string
		said := read(t, parse(t, options.Settings{"cdc": string(tool)}, e.flags), e.file, e.content, func(row value.Value) {
			text, _, _ := strings.Cut(string(row.AppendJSON(nil)), `,"_sequence"`)
			rows = append(rows, text+"}")
		})
		if !slices.Equal(rows, e.rows) {
			t.Errorf("rows:\n%s\nwant:\n%s", strings.Join(rows, "\n"), strings.Join(e.rows, "\n"))
		}
		if !strings.Contains(said, e.says) || e.says == "" && said != "" || strings.Contains(said, "secret") {
			t.Errorf("said %q, want %q and no value", said, e.says)
		}
	})
}

// fieldOf returns one field of a file's only row.
func fieldOf(t *testing.T, o options.Options, name, content, field string) (found string) {
	t.Helper()
	rows := 0
	if said := read(t, o, name, content, func(row value.Value) { found, rows = string(text(row, field)), rows+1 }); said != "" || rows != 1 {
		t.Fatalf("%s has %d rows: %s", content, rows, said)
	}
	return found
}

func checkAscending(t *testing.T, sequences []string) {
	t.Helper()
	for i, s := range sequences {
		if strings.Trim(s, "0123456789") != "" || len(s) != len(sequences[0]) || i > 0 && s <= sequences[i-1] {
			t.Fatalf("number %d is out of order, or not digits of one width:\n%s", i, strings.Join(sequences, "\n"))
		}
	}
}

func TestOptionsPutFullLoadsBeforeTheUsersOrder(t *testing.T) {
	plain := parse(t, options.Settings{"cdc": "debezium"}).Keyed
	if !slices.Equal(plain.SequenceBy, []string{"_sequence"}) || plain.DeleteWhen != "_op = 'd'" {
		t.Errorf("with only --keys: %+v", plain)
	}
	o := parse(t, options.Settings{"cdc": "dms", "sequence-by": "ts", "delete-when": "gone"})
	if k := o.Keyed; !slices.Equal(k.SequenceBy, []string{"_phase", "ts", "_sequence"}) || k.DeleteWhen != "_op = 'D' OR (gone)" {
		t.Errorf("with an order and deletes of the user's: %+v", k)
	}
	checkAscending(t, []string{
		fieldOf(t, o, "LOAD00000001.csv", "ts,id\n2030-01-01,1\n", phaseColumn),
		fieldOf(t, o, "renamed.csv", "Op,ts,id\nU,2020-01-01,1\n", phaseColumn),
	})
}
