// Package once tests, with the real binaries, that each row arrives once: through kills, damage and other engines' work.
package once

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

const rowsPerFile = 20

// site is a source folder and a table.
type site struct {
	*testing.T
	dir, source, table string
	files              int
}

func newSite(t *testing.T) *site {
	dir := t.TempDir()
	return &site{T: t, dir: dir, source: filepath.Join(dir, "in"), table: filepath.Join(dir, "table")}
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// put makes a source file appear whole.
func (s *site) put(name, content string) string {
	s.Helper()
	path, temp := filepath.Join(s.source, name), filepath.Join(s.dir, "temp")
	s.ok(os.MkdirAll(filepath.Dir(path), 0o755))
	s.ok(os.WriteFile(temp, []byte(content), 0o644))
	s.ok(os.Rename(temp, path))
	return path
}

// arrive adds files whose rows all have ids of their own.
func (s *site) arrive(files int) {
	for range files {
		var rows strings.Builder
		for i := range rowsPerFile {
			id := s.files*rowsPerFile + i
			fmt.Fprintf(&rows, `{"id":%d,"name":"row %d","amount":%d.5}`+"\n", id, id, id%97)
		}
		s.put(fmt.Sprintf("f%05d.json", s.files), rows.String())
		s.files++
	}
}

func (s *site) args(flags ...string) []string {
	return append([]string{s.source, s.table, "--infer-column-types"}, flags...)
}

func (s *site) silt(flags ...string) harness.Command {
	return harness.Silt(append([]string{"load"}, s.args(flags...)...)...)
}

func (s *site) load(flags ...string) harness.Summary {
	s.Helper()
	return harness.Load(s.T, s.args(flags...)...)
}

func (s *site) delta() oracle.Table { return oracle.Delta(s.table) }

// expectSource checks that delta-rs finds in the table what DuckDB finds in the source, each row once.
func (s *site) expectSource() {
	s.Helper()
	const query = `select count(*) n, count(distinct id) ids, sum(hash(id::bigint, name, amount))::varchar digest from `
	got := s.delta().DuckDB(s, query+"t")
	want := oracle.DuckDB(s, query+"read_json(?)", filepath.Join(s.source, "*.json"))
	s.sameRows(got, want)
}

func (s *site) sameRows(got, want []oracle.Row) {
	s.Helper()
	if got, want := oracle.Sorted(got), oracle.Sorted(want); !slices.Equal(got, want) {
		s.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s *site) log(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.table, "_delta_log", pattern))
	s.ok(err)
	return paths
}

// commits is the number of the newest commit, plus one.
func (s *site) commits() (n int) {
	for _, path := range s.log("0*[0-9].json") {
		_, _ = fmt.Sscanf(filepath.Base(path), "%020d", &n)
		n++
	}
	return n
}

func (s *site) expectRefusal(c harness.Command, words ...string) {
	s.Helper()
	before := s.commits()
	r := c.Run(s.T).Expect(s.T, 1)
	for _, word := range words {
		if !strings.Contains(r.Stderr, word) {
			s.Errorf("the error does not say %q:\n%s", word, r.Stderr)
		}
	}
	if after := s.commits(); after != before {
		s.Errorf("the table went from %d commits to %d", before, after)
	}
}
