//go:build jvm

package iceberg

import (
	"fmt"
	"strings"
	"testing"
)

func TestSparkWouldChooseTheSamePartitions(t *testing.T) {
	t.Parallel()
	functions := strings.NewReplacer("year(", "$system.years(", "month(", "$system.months(", "day(", "$system.days(", "hour(", "$system.hours(",
		"bucket(", "$system.bucket(", "truncate(", "$system.truncate(")
	for name, groups := range partitionings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRESTSite(t).sparkOnly()
			var own, names []string
			for i, p := range s.loadPartitioned(groups) {
				own, names = append(own, fmt.Sprintf("CAST(%s AS STRING) AS p%d", functions.Replace(p.term()), i)), append(names, fmt.Sprintf("p%d: STRING", i))
			}
			want := s.sql("SELECT id, struct(" + strings.Join(own, ", ") + ") AS p FROM parquet.`" + s.source + "`")
			stored := "SELECT id, CAST(_partition AS STRUCT<" + strings.Join(names, ", ") + ">) AS p FROM $t"
			s.compare("after the load", s.sql(stored), want)
			s.compact()
			s.compare("after a compaction", s.sql(stored), want)
			s.silt("retype", "later STRING") // Its list of manifests is a copy of the last one.
			s.expectSource("after a compaction")
			s.expectAnswers()
		})
	}
}
