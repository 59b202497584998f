//go:build jvm

package spark

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

const fileStream = `
source, table, schema, path = args
rows = spark().readStream.schema(schema).option("recursiveFileLookup", "true").json(source).selectExpr("*", path + " AS origin")
rows.writeStream.format("delta").option("checkpointLocation", table + "-checkpoint").trigger(availableNow=True).start(table).awaitTermination()
`

func TestSparkFileStreamIsAdopted(t *testing.T) {
	// Spark spells a path file:/a%20b in the first, and file:///a%20b in the second.
	for name, path := range map[string]string{"metadata column": "_metadata.file_path", "function": "input_file_name()"} {
		t.Run(name, func(t *testing.T) {
			o := newOrders(t)
			o.source = filepath.Join(o.dir, "landing zone é")
			for _, name := range []string{"plain.json", "a b.json", "a%20b.json", "a%2520b.json", "100%.json", "x+y#1?.json", "née/ü 😀.json", "gone now.json"} {
				o.arriveAs(name)
			}
			// Spark has loaded "c d.json" and not "c%20d.json", which is how it spells the first.
			o.arriveAs("c d.json")
			oracle.Python(t, fileStream, []string{o.source, o.table, ordersSchema, path}, nil)
			streamed := o.files
			o.ok(os.Rename(filepath.Join(o.source, "gone now.json"), filepath.Join(o.dir, "gone")))
			o.arriveAs("c%20d.json")
			o.arriveAs("later one.json")

			type counts struct {
				Files int `json:"files"`
				Gone  int `json:"gone_files"`
				New   int `json:"new_files"`
			}
			var got counts
			harness.Silt("adopt", o.source, o.table, "--path-column=origin", "--json").OK(t).JSON(t, &got)
			if want := (counts{streamed, 1, 2}); got != want {
				t.Errorf("adopt counts %+v, want %+v", got, want)
			}
			o.flags = []string{"--metadata-columns=origin=file_path"}
			o.ok(os.Rename(filepath.Join(o.dir, "gone"), filepath.Join(o.source, "gone now.json")))
			o.load()
			o.expectInSpark("after adopting and loading")
			o.compact()
			o.expectInSpark("after a compaction")
		})
	}
}
