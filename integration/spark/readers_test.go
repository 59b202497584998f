package spark

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

var (
	//go:embed readers.py
	readersSource string
	//go:embed sources.py
	sourcesSource string
)

// reader names a class of readers.py.
type reader string

const (
	pyArrow    reader = "PyArrow"
	dataFusion reader = "DataFusion"
	duckDB     reader = "DuckDB"
)

// jury is some readers of a site's table.
type jury struct {
	*site
	readers []reader
	// thinning is how many times fewer filters on a single column these readers try, because they are slow.
	thinning int
	// retyped has the pyarrow type of each column that no longer has its files'.
	retyped map[string]string
	// unfiltered has the column, if any, that a reader is known to filter wrongly in any writer's table.
	unfiltered map[reader]string
	// hearings counts the comparisons, so that each tries other filters than the one before.
	hearings int
}

// arrive writes the files that a function of sources.py makes.
func (j *jury) arrive(files string) {
	j.Helper()
	oracle.Python(j, sourcesSource, []string{j.source, files}, nil)
}

// agree checks that each reader finds the source's rows, with no filter and with one for each row's values.
// Of the filters on a single column, it tries one in every so many.
func (j *jury) agree(when string, every int) {
	j.Helper()
	j.hearings++
	for _, r := range j.readers {
		var differences []string
		oracle.Python(j, readersSource, map[string]any{
			"reader": r, "source": j.source, "table": j.table, "retyped": j.retyped, "unfiltered": j.unfiltered[r],
			"every": every * j.thinning, "offset": j.hearings,
		}, &differences)
		if len(differences) > 0 {
			j.Errorf("%s, %s:\n%s", r, when, strings.Join(differences, "\n"))
		}
	}
}

func (j *jury) checkpoint(files string) {
	j.Helper()
	j.loadUntilCheckpoint(func() { j.arrive(files) })
}

// hear runs every case before the readers.
func hear(t *testing.T, thinning int, readers ...reader) {
	for name, run := range map[string]func(*jury){
		"edge values": edgeValues, "values without bounds": valuesWithoutBounds, "widening": widening,
		"partition values": partitionValues, "many columns": manyColumns, "encodings": encodings,
	} {
		t.Run(name, func(t *testing.T) {
			// Each source file becomes a data file with statistics of its own.
			s := newSite(t, "--max-files-per-trigger=1", "--schema-hints=clock TIMESTAMP_NTZ")
			// To a test for null, delta-rs's pyarrow reader gives no row of a file that is older than the column, even in its own tables.
			unfiltered := map[reader]string{pyArrow: "late"}
			run(&jury{site: s, readers: slices.Clone(readers), thinning: thinning, retyped: map[string]string{}, unfiltered: unfiltered})
		})
	}
}

func TestDeltaRsAndDuckDBFindTheRows(t *testing.T) { hear(t, 1, pyArrow, dataFusion, duckDB) }

func edgeValues(j *jury) {
	j.arrive("edges")
	j.load()
	j.agree("after loading", 1)
	j.checkpoint("new_column")
	j.agree("after a checkpoint", 3)
	j.silt("retype", "int STRING, small DOUBLE, big DECIMAL(20,0), money DECIMAL(30,6)")
	maps.Copy(j.retyped, map[string]string{"int": "string()", "small": "float64()", "big": "decimal128(20,0)", "money": "decimal128(30,6)"})
	j.agree("after a retype", 3)
	j.arrive("edges")
	j.load("--cast")
	j.compact()
	j.agree("after a compaction", 3)
}

func valuesWithoutBounds(j *jury) {
	j.arrive("unbounded")
	j.load()
	j.agree("after loading", 1)
	j.compact()
	j.checkpoint("new_column")
	j.agree("after a compaction and a checkpoint", 3)
}

func widening(j *jury) {
	// delta-rs refuses a table with a widened column.
	j.readers = slices.DeleteFunc(j.readers, func(r reader) bool { return r == pyArrow || r == dataFusion })
	// In a file that still has dates, DuckDB drops the time of day from the timestamp that it compares them with.
	j.unfiltered = map[reader]string{duckDB: "day"}
	j.flags = append(j.flags, "--schema-evolution-mode=addNewColumnsWithTypeWidening")
	j.arrive("edges")
	j.load()
	j.arrive("wider")
	j.load()
	maps.Copy(j.retyped, map[string]string{"tiny": "int64()", "single": "float64()", "cents": "decimal128(23,3)", "day": "timestamp('us')"})
	j.agree("after widening", 1)
	j.checkpoint("wider")
	j.agree("after a checkpoint", 4)
	j.compact()
	j.unfiltered = nil
	j.agree("after a compaction", 4)
}

func partitionValues(j *jury) {
	j.flags = append(j.flags, "--partition-by=flag,tiny,small,int,big,single,double,cents,money,huge,day,instant,clock,text,bytes")
	j.arrive("partitions")
	j.load()
	j.agree("after loading", 1)
	j.checkpoint("partitions")
	j.compact()
	j.agree("after a checkpoint and a compaction", 3)
	j.silt("retype", "tiny BIGINT, int STRING")
	maps.Copy(j.retyped, map[string]string{"tiny": "int64()", "int": "string()"})
	j.agree("after a retype", 3)
}

func manyColumns(j *jury) {
	j.flags = append(j.flags, "--partition-by=part")
	j.arrive("many_columns")
	j.load()
	j.agree("after loading", 1)
}

func encodings(j *jury) {
	for _, codec := range []string{"snappy", "zstd", "gzip", "none"} {
		j.arrive("encodings")
		j.load("--compression", codec)
	}
	written := oracle.DuckDB(j, `SELECT string_agg(DISTINCT e, ' ' ORDER BY e) AS found
		FROM (SELECT unnest(string_split(encodings, ', ') || [compression]) AS e FROM parquet_metadata(?))`, j.table+"/*.parquet")
	if want := "DELTA_BINARY_PACKED DELTA_BYTE_ARRAY GZIP PLAIN RLE RLE_DICTIONARY SNAPPY UNCOMPRESSED ZSTD"; written[0]["found"] != want {
		j.Errorf("the files have %s, want %s", written[0]["found"], want)
	}
	j.agree("after loading", 4)
	j.compact()
	j.agree("after a compaction", 4)
}
