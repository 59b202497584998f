package expr

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/testkit/columntest"
)

var update = flag.Bool("update", false, "write the answers in testdata/*.cases, and the list of functions in the docs")

// caseFile has lines of these kinds, and comments that start with #:
//
//	zone Europe/Paris
//	column price DOUBLE = [1.5, null]
//	price * 2 ==> DOUBLE 3.0, null
//
// An answer has one value if every row has the same. An error is its class after a "!".
// TestSparkAgreesOnExpressions has Spark confirm each answer.
type caseFile struct {
	path  string
	lines []string
	rows  *column.Batch
	zone  *time.Location
}

const arrow = " ==>"

func readCaseFiles(t testing.TB) (files []caseFile) {
	for _, path := range must[[]string](t)(filepath.Glob("testdata/*.cases")) {
		f := caseFile{path: path, lines: strings.Split(string(must[[]byte](t)(os.ReadFile(path))), "\n"), zone: time.UTC}
		var samples []sample
		for _, line := range f.lines {
			if rest, found := strings.CutPrefix(line, "column "); found {
				samples = append(samples, parseSample(t, rest))
			} else if rest, found := strings.CutPrefix(line, "zone "); found {
				f.zone = must[*time.Location](t)(time.LoadLocation(rest))
			}
		}
		f.rows = batchOf(t, samples)
		files = append(files, f)
	}
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	return files
}

func (f caseFile) env() Env { return Env{Columns: f.rows.Root.Field.Type, Zone: f.zone} }

func (f caseFile) expressions() (texts []string) {
	for _, line := range f.lines {
		if text, _, found := strings.Cut(line, arrow); found {
			texts = append(texts, text)
		}
	}
	return texts
}

// answer spells a program's type and results.
func answer(p *Program, rows *column.Batch) string {
	out, failures := evaluate(p.NewEvaluator(), p.Type(), rows)
	values := columntest.JSON(out)
	for i, record := range values {
		values[i] = cmp.Or(strings.TrimPrefix(record[1:len(record)-1], `"x":`), "null")
	}
	for _, failure := range failures {
		values[failure.Row] = "!" + failure.Class
	}
	if len(slices.Compact(slices.Clone(values))) == 1 {
		values = values[:1]
	}
	return p.Type().String() + " " + strings.Join(values, ", ")
}

func TestCases(t *testing.T) {
	for _, f := range readCaseFiles(t) {
		for i, line := range f.lines {
			text, want, found := strings.Cut(line, arrow)
			if !found {
				continue
			}
			var got string
			if p, err := compile(text, f.env()); err != nil {
				got = " refused: " + err.Error()
			} else {
				got = " " + answer(p, f.rows)
			}
			if f.lines[i] = text + arrow + got; got != want && !*update {
				t.Errorf("%s:%d: %s\n got%s\nwant%s", f.path, i+1, text, got, want)
			}
		}
		if *update {
			if err := os.WriteFile(f.path, []byte(strings.Join(f.lines, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
