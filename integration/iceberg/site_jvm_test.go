//go:build jvm

package iceberg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

var spark = engine{"Spark", oracle.Iceberg.SparkRows, askSpark}

// The tests share one catalog, since it is slow to start.
var (
	running      *standin.Iceberg
	tables       atomic.Int32
	startCatalog = sync.OnceValue(func() (err error) {
		if running, err = standin.StartIceberg(context.Background()); err != nil {
			return err
		}
		return oracle.Run("rest_catalog(args).create_namespace('shared')", running.URL, nil)
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if running != nil {
		running.Stop()
	}
	os.Exit(code)
}

func sharedCatalog(t *testing.T) *standin.Iceberg {
	t.Helper()
	standin.Require(t, startCatalog())
	return running
}

// newHadoopSite has a table with no catalog, which Spark takes for one of its Hadoop catalog's.
func newHadoopSite(t *testing.T) *site {
	s := newSite(t)
	s.engines = append(s.engines, spark)
	return s
}

// newRESTSite has a table in the REST catalog.
func newRESTSite(t *testing.T) *site {
	s, catalog, name := newHadoopSite(t), sharedCatalog(t), fmt.Sprint("t", tables.Add(1))
	s.table, s.folder = oracle.Iceberg{Catalog: catalog.URL, Name: "shared." + name}, filepath.Join(catalog.Warehouse, "shared", name)
	s.place, s.flags = []string{s.table.Name, "--catalog", catalog.Catalog(), "--checkpoint-location", t.TempDir()}, nil
	return s
}

// named completes a statement for Spark, in which $t is the table, and $system has its catalog's procedures and functions.
func (s *site) named(statement string) string {
	name := s.table.SparkName(s)
	catalog, _, _ := strings.Cut(name, ".")
	return strings.NewReplacer("$t", name, "$system", catalog+".system").Replace(statement)
}

// sql runs such statements, and returns the last one's rows.
func (s *site) sql(statements ...string) (rows []oracle.Row) {
	s.Helper()
	for _, statement := range statements {
		rows = oracle.Spark(s, s.named(statement))
	}
	return rows
}

// value returns the column v of a query's one row.
func (s *site) value(query string) string {
	s.Helper()
	return fmt.Sprint(s.sql(query)[0]["v"])
}

// askSpark asks many questions in one query. Each has a scan of its own, into which its filter is pushed.
func askSpark(s *site, questions []question) [][]int {
	s.Helper()
	scans := make([]string, len(questions))
	for i, q := range questions {
		scans[i] = fmt.Sprintf("SELECT %d AS question, id FROM $t WHERE %s", i, q.Spark)
	}
	answers := make([][]int, len(questions))
	for _, row := range s.sql(strings.Join(scans, " UNION ALL ")) {
		var passed struct{ Question, ID int }
		s.decode(row.String(), &passed)
		answers[passed.Question] = append(answers[passed.Question], passed.ID)
	}
	return answers
}
