package iceberg

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
)

// engine is an outside reader.
type engine struct {
	name string
	rows func(oracle.Iceberg, tools.T, string) []oracle.Row
	// answer returns, for each question, the ids of the rows that pass it.
	answer func(*site, []question) [][]int
}

var (
	pyIceberg = engine{"PyIceberg", oracle.Iceberg.Rows, askPyIceberg}
	duckDB    = engine{"DuckDB", oracle.Iceberg.DuckDBRows, askDuckDB}
)

// site is a source folder, a table, and the engines that judge it.
type site struct {
	*testing.T
	source string
	table  oracle.Iceberg
	// folder has the table's files.
	folder string
	// place is how a command names the table, and flags are given to every load.
	place, flags []string
	engines      []engine
	arrived      int
}

// newSite has a table with no catalog.
func newSite(t *testing.T) *site {
	dir := t.TempDir()
	s := &site{T: t, source: filepath.Join(dir, "in"), folder: filepath.Join(dir, "table"), engines: []engine{pyIceberg, duckDB}}
	s.table, s.place, s.flags = oracle.Iceberg{Path: s.folder}, []string{s.folder}, []string{"--table-format=iceberg"}
	s.ok(os.Mkdir(s.source, 0o755))
	return s
}

func (s *site) with(flags ...string) *site {
	s.flags = append(s.flags, flags...)
	return s
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// arrive puts a file of JSON lines in the source, all at once, and returns its name.
func (s *site) arrive(lines ...string) string {
	s.Helper()
	s.arrived++
	name, draft := fmt.Sprintf("%04d.json", s.arrived), s.source+".draft"
	s.ok(os.WriteFile(draft, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	s.ok(os.Rename(draft, filepath.Join(s.source, name)))
	return name
}

func (s *site) loader(flags ...string) harness.Command {
	return harness.Silt(slices.Concat([]string{"load", s.source}, s.place, s.flags, flags)...)
}

// load loads what is new. Values may be rescued, but no record or file may fail.
func (s *site) load(flags ...string) (summary harness.Summary) {
	s.Helper()
	result := s.loader(append(flags, "--json")...).OK(s.T)
	if result.JSON(s.T, &summary); summary.CorruptRows+summary.FailedFiles > 0 {
		s.Fatalf("not everything was loaded: %+v\n%s", summary, result.Stderr)
	}
	return summary
}

// add loads some JSON lines, as one file in one commit, and returns the file's name.
func (s *site) add(lines ...string) string {
	s.Helper()
	name := s.arrive(lines...)
	s.load()
	return name
}

func (s *site) command(name string, args ...string) harness.Command {
	return harness.Silt(slices.Concat([]string{name}, s.place, args)...)
}

// silt runs a command on the table.
func (s *site) silt(name string, args ...string) harness.Result {
	s.Helper()
	return s.command(name, args...).OK(s.T)
}

// refused runs a command that must fail, and say why.
func (s *site) refused(c harness.Command, why string) {
	s.Helper()
	if result := c.Run(s.T); result.Code == 0 || !strings.Contains(result.Stderr, why) {
		s.Errorf("want a refusal with %q, got exit code %d and: %s", why, result.Code, result.Stderr)
	}
}

// compact must find something to join.
func (s *site) compact() {
	s.Helper()
	before := s.liveFiles()
	if result := s.silt("compact"); s.liveFiles() >= before {
		s.Fatalf("none of the %d files were joined: %s%s", before, result.Stdout, result.Stderr)
	}
}

func (s *site) liveFiles() (n int) {
	s.Helper()
	oracle.Python(s, `
table = iceberg(args)
result = sum(m.added_files_count + m.existing_files_count for m in table.current_snapshot().manifests(table.io) if m.content == 0)`, s.table, &n)
	return n
}

// expect has each engine read the whole table. The rows are JSON, in which a null member may be left out.
func (s *site) expect(when string, want ...string) {
	s.Helper()
	s.expectWhere(when, "", want...)
}

func (s *site) expectWhere(when, filter string, want ...string) {
	s.Helper()
	rows := make([]oracle.Row, len(want))
	for i, line := range want {
		s.decode(line, &rows[i])
	}
	for _, e := range s.engines {
		s.compare(e.name+" "+when+" "+filter, e.rows(s.table, s, filter), rows)
	}
}

func (s *site) decode(text string, into any) {
	s.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	s.ok(decoder.Decode(into))
}

func (s *site) compare(what string, gotRows, wantRows []oracle.Row) {
	s.Helper()
	got, want := s.spell(gotRows), s.spell(wantRows)
	if slices.Equal(got, want) {
		return
	}
	onlyIn := func(a, b []string) string {
		a = slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
		return strings.Join(a[:min(len(a), 4)], "\n  ")
	}
	s.Errorf("%s: got %d rows, want %d\nunwanted:\n  %s\nmissing:\n  %s", what, len(got), len(want), onlyIn(got, want), onlyIn(want, got))
}

// spell leaves out nulls, and what a row says of its source file. Rescued data becomes an object.
func (s *site) spell(rows []oracle.Row) []string {
	var trim func(value any)
	trim = func(value any) {
		switch v := value.(type) {
		case map[string]any:
			maps.DeleteFunc(v, func(name string, member any) bool {
				trim(member)
				return member == nil || name == "_source_file" || name == "_ingested_at" || name == "_file_path"
			})
		case []any:
			for _, element := range v {
				trim(element)
			}
		}
	}
	for _, row := range rows {
		if text, ok := row["_rescued_data"].(string); ok {
			var rescued map[string]any
			s.decode(text, &rescued)
			row["_rescued_data"] = rescued
		}
		trim(map[string]any(row))
	}
	return oracle.Sorted(rows)
}
