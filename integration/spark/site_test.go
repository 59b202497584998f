// Package spark has other engines judge the tables that the real binary writes. The
// tests of delta-rs and DuckDB always run, and those of Spark with the build tag jvm.
package spark

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/silt/silt/integration/harness"
)

// site is a source folder and a table.
type site struct {
	*testing.T
	dir, source, table string
	// flags are given to every load.
	flags []string
}

func newSite(t *testing.T, flags ...string) *site {
	dir := t.TempDir()
	s := &site{T: t, dir: dir, source: filepath.Join(dir, "in"), table: filepath.Join(dir, "table"), flags: flags}
	s.ok(os.Mkdir(s.source, 0o755))
	return s
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) loader(flags ...string) harness.Command {
	return harness.Silt(slices.Concat([]string{"load", s.source, s.table}, s.flags, flags)...)
}

// load loads what is new, all of which must fit.
func (s *site) load(flags ...string) {
	s.Helper()
	var summary harness.Summary
	s.loader(append(flags, "--json")...).OK(s.T).JSON(s.T, &summary)
	if summary.RescuedRows+summary.CorruptRows+summary.FailedFiles > 0 {
		s.Fatalf("not everything fitted: %+v", summary)
	}
}

// silt runs a command on the table.
func (s *site) silt(command string, args ...string) harness.Result {
	s.Helper()
	return harness.Silt(append([]string{command, s.table}, args...)...).OK(s.T)
}

// log returns the paths of the log's files that match a pattern, oldest first.
func (s *site) log(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.table, "_delta_log", pattern))
	s.ok(err)
	return paths
}

// loadUntilCheckpoint loads a file at a time, until Silt has written one more checkpoint.
func (s *site) loadUntilCheckpoint(arrive func()) {
	s.Helper()
	before := len(s.log("*.checkpoint.parquet"))
	for range 30 {
		arrive()
		s.load()
		if len(s.log("*.checkpoint.parquet")) > before {
			return
		}
	}
	s.Fatal("Silt wrote no checkpoint")
}

func (s *site) compact() {
	s.Helper()
	before := len(s.log("*.json"))
	if s.silt("compact"); len(s.log("*.json")) == before {
		s.Fatal("there was nothing to compact")
	}
}

// dataFiles counts the Parquet files in the table's folder, committed or not.
func (s *site) dataFiles() int {
	files, err := doublestar.Glob(os.DirFS(s.table), "{*,[^_]*/*}.parquet")
	s.ok(err)
	return len(files)
}
