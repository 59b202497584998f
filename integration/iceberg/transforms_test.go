package iceberg

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/text/spelling"
)

// partitioning is a transform of a column that has the values of one of the scalars in sources.py.
type partitioning struct{ transform, column, scalar string }

func (p partitioning) term() string { return fmt.Sprintf(p.transform, "`"+p.column+"`") }

func each(transform, prefix string, scalars ...string) (all []partitioning) {
	for _, scalar := range scalars {
		all = append(all, partitioning{transform, prefix + scalar, scalar})
	}
	return all
}

// partitionings has every transform on every type that it takes. The rows differ in every column, so one table can have many.
var partitionings = map[string][][]partitioning{
	"identity": {
		each("%s", "", "flag", "tiny", "int", "big", "single", "double", "cents", "money", "wide", "huge", "day", "instant", "clock", "text", "bytes"),
		{{"%s", "nan_partition", "odd"}, {"%s", "1st-żółw", "int"}, {"%s", "a-b", "int"}},
	},
	"time": {
		each("year(%s)", "y_", "day", "instant", "clock"), each("month(%s)", "m_", "day", "instant", "clock"),
		each("day(%s)", "d_", "day", "instant", "clock"), each("hour(%s)", "h_", "instant", "clock"),
	},
	"bucket": {
		each("bucket(1000, %s)", "", "tiny", "int", "big", "cents", "money", "wide", "huge", "day", "instant", "clock", "text", "bytes"),
		{{"bucket(7, %s)", "żółw", "text"}},
	},
	"truncate": {each("truncate(2, %s)", "", "tiny", "int", "big", "text", "bytes"), each("truncate(9, %s)", "cut_", "cents", "money", "wide", "huge")},
}

// loadPartitioned loads the same rows twice, so that each partition has files to join.
func (s *site) loadPartitioned(groups [][]partitioning) (all []partitioning) {
	s.Helper()
	var terms, hints []string
	copies := map[string]string{}
	for _, group := range groups {
		for _, p := range group {
			all, terms, copies[p.column] = append(all, p), append(terms, p.term()), p.scalar
			if p.scalar == "clock" {
				hints = append(hints, p.column+" TIMESTAMP_NTZ")
			}
		}
	}
	s.python(fmt.Sprintf("write_copies(source, %s)", spelling.JSON(copies)), nil)
	s.load(fileByFile, "--schema-hints="+strings.Join(hints, ","), "--partition-by="+strings.Join(terms, ","))
	return all
}

func TestPartitionedTablesLoseNoRowToAFilter(t *testing.T) {
	t.Parallel()
	for name, groups := range partitionings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.loadPartitioned(groups)
			s.expectSource("after the load")
			s.compact()
			s.silt("retype", "later STRING") // Its list of manifests is a copy of the last one.
			s.expectSource("after a compaction")
			s.expectAnswers()
		})
	}
}
