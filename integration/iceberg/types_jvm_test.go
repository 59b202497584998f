//go:build jvm

package iceberg

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

// sparkOnly is for a test that the other engines have without the build tag.
func (s *site) sparkOnly() *site {
	s.engines = []engine{spark}
	return s
}

func TestSparkReadsAndFiltersEveryType(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).sparkOnly()
	s.loadEveryType()

	aggregates := func(columns ...string) string {
		list := []string{"count(*) AS n"}
		for i, c := range columns {
			list = append(list, fmt.Sprintf("CAST(min(%[1]s) AS STRING) AS min%[2]d, CAST(max(%[1]s) AS STRING) AS max%[2]d, count(%[1]s) AS count%[2]d", c, i))
		}
		return "SELECT " + strings.Join(list, ", ") + " FROM "
	}
	bounded := aggregates("flag", "tiny", "big", "double", "cents", "money", "wide", "huge", "day", "instant", "clock", "never", "object.x")
	queries := []string{bounded, aggregates("single"), aggregates("odd"), aggregates("text"), aggregates("bytes"), "SELECT count(object) AS a, count(list) AS b, count(map) AS c FROM "}
	for _, query := range queries {
		s.compare(query, s.sql(query+"$t"), s.sql(query+"parquet.`"+s.source+"`"))
	}
	// Without the data files, the answer can only come from the manifests.
	want := s.sql(bounded + "$t")
	s.ok(os.RemoveAll(s.folder + "/data"))
	s.compare("aggregates from the manifests", s.sql(bounded+"$t"), want)
	s.compare("a filter that skips every file", s.table.SparkRows(t, "id = 5 OR never = 1"), []oracle.Row{})
}

func TestSparkReadsWideDecimals(t *testing.T) {
	t.Parallel()
	newHadoopSite(t).sparkOnly().loadWideDecimals()
}

func TestSparkReadsOddNames(t *testing.T) {
	t.Parallel()
	newRESTSite(t).loadOddNames()
}

func TestSparkReadsVariants(t *testing.T) {
	t.Parallel()
	newRESTSite(t).loadVariants(spark, duckDB)
}
