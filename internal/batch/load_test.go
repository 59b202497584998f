package batch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

func numbered(from, to int) string {
	var b strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&b, "{\"n\":%d}\n", n)
	}
	return b.String()
}

func cutGzip(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()[:b.Len()-4]
}

func small(b *memory.Pool) {
	b.BufferBytes, b.PageBytes, b.DecoderOutput, b.PartBytes = 2000, 1000, 4000, 3000
}

func statuses(result *Result) string {
	var all []decode.Status
	for _, f := range result.Files {
		all = append(all, f.Status)
	}
	return fmt.Sprint(all)
}

func TestALargeDamagedFileLeavesNoRowAndNoColumn(t *testing.T) {
	r := newRig(t, "infer-column-types=true")
	r.tune = small
	damaged := cutGzip(`{"n":"text","ghost":1}` + "\n" + numbered(0, 60_000))
	result := r.load(r.put("a.json.gz", damaged), r.put("b.json", numbered(0, 500)), r.put("c.json.gz", cutGzip(numbered(0, 60_000))), r.put("d.json", numbered(500, 900)))
	same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Failed, decode.Loaded, decode.Failed, decode.Loaded}))
	same(t, "schema", r.schema().DDL(), "n BIGINT, _rescued_data STRING")
	same(t, "rows", len(r.rows()), 900)
	same(t, "data files left", len(r.keys(r.config.Data)), len(r.adds))
}

func TestALateValueMendsTheGuess(t *testing.T) {
	r := newRig(t, "infer-column-types=true")
	r.tune = small
	r.put("a.json", numbered(0, 20_000))
	r.put("b.json", numbered(0, 3000)+`{"n":0.5,"late":[true]}`)
	result := r.load(r.files...)
	same(t, "schema", r.schema().DDL(), "n DOUBLE, late ARRAY<BOOLEAN>, _rescued_data STRING")
	same(t, "rows", len(r.rows()), 23_001)
	same(t, "rescued", result.Files[1].RescuedRows, 0)
	same(t, "versions", len(r.history()), 1)
}

func TestALargeFileIsReadInParts(t *testing.T) {
	for name, middle := range map[string]string{"clean": "", "a record across a split": "{\"n\":7,\"pad\":[\n" + strings.Repeat("{},\n", 2000) + "{}]}\n"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "schema=n INT", "rescued-data-column=_rescued_data")
			r.tune = small
			result := r.load(r.put("a.json", numbered(0, 1000)+middle+numbered(0, 1000)+`{"n":"x"}`))
			extra := min(len(middle), 1)
			same(t, "rows", len(r.rows()), 2001+extra)
			same(t, "corrupt", result.Files[0].CorruptRows, 0)
			if line := fmt.Sprintf("line %d: ", 2001+strings.Count(middle, "\n")); !strings.Contains(r.log.String(), line) {
				t.Fatalf("no %q in %s", line, &r.log)
			}
		})
	}
}

func TestABadMomentIsNotABadFile(t *testing.T) {
	r := newRig(t)
	files := []discovery.File{r.put("a.json", numbered(0, 1)), r.put("changed.json", "{}"), r.put("denied.json", "{}"), r.put("empty.json", ""), r.put("gone.json", "{}")}
	r.check(stores.Put(t.Context(), r.config.Source, "changed.json", []byte(`{"n":2}`)))
	r.check(r.config.Source.Delete(t.Context(), "gone.json", ""))
	r.config.Source = stores.Intercept(r.config.Source, func(_ context.Context, request stores.Request, do func() error) error {
		if request.Key == "denied.json" {
			return fs.ErrPermission
		}
		return do()
	})
	same(t, "statuses", statuses(r.load(files...)), fmt.Sprint([]decode.Status{decode.Loaded, decode.Changed, decode.Deferred, decode.Empty, decode.Missing}))
	same(t, "rows", lines(r.rows()...), `{"n":"0","_rescued_data":null}`)
}

func TestTheFirstTypeStoredWins(t *testing.T) {
	ours := newRig(t, "infer-column-types=true")
	ours.load(ours.put("a.json", `{"n":1}`))
	theirs := newRig(t, "infer-column-types=true")
	theirs.config.Schemas, theirs.table = ours.config.Schemas, ours.table
	raced := false
	ours.config.Schemas = stores.Intercept(ours.config.Schemas, func(_ context.Context, request stores.Request, do func() error) error {
		if request.Op == stores.OpCreate && !raced {
			raced = true
			theirs.load(theirs.put("b.json", `{"n":2,"x":true}`))
		}
		return do()
	})
	ours.load(ours.put("c.json", `{"x":5,"y":6}`))
	same(t, "schema", ours.schema().DDL(), "n BIGINT, _rescued_data STRING, x BOOLEAN, y BIGINT")
	same(t, "row", ours.rows()[1], `{"n":null,"_rescued_data":"{\"x\":5,\"_file_path\":\"`+ours.files[1].URL+`\"}","x":null,"y":6}`)
}

func TestAWidenedTypeReachesTheStoreOnlyAfterItsCommit(t *testing.T) {
	r := newRig(t, "schema-hints=n INT", "schema-evolution-mode=addNewColumnsWithTypeWidening")
	r.load(r.put("a.json", `{"n":1}`))
	loader, err := New(r.config)
	r.check(err)
	wide := r.put("b.json", `{"n":3000000000,"x":1}`)
	_, err = loader.Load(t.Context(), r.request(r.files[1:]))
	r.check(err)
	same(t, "stored before the commit", r.history()[1].Data.DDL(), "n INT, x STRING")
	r.load(wide)
	same(t, "stored after it", r.history()[2].Data.DDL(), "n BIGINT, x STRING")
	same(t, "change", fmt.Sprint(r.history()[2].Changes[0].Kind), "widened")
}

func TestKeysThatAreDataGetNoColumns(t *testing.T) {
	r := newRig(t, "infer-column-types=true", "max-new-keys=3", "max-columns=4")
	r.load(r.put("a.json", `{"n":1,"tags":{"a":1}}`))
	for i := range 4 {
		r.put(fmt.Sprintf("b%d.json", i), fmt.Sprintf(`{"tags":{"k%d":1},"top%d":1}`, i, i))
	}
	r.load(r.files[1:]...)
	same(t, "schema", r.schema().DDL(), "n BIGINT, tags STRUCT<a: BIGINT>, _rescued_data STRING, top0 BIGINT, top1 BIGINT")
	for _, said := range []string{"--max-new-keys", "MAP", "--max-columns"} {
		if !strings.Contains(r.log.String(), said) {
			t.Errorf("no %s in %s", said, &r.log)
		}
	}
}

func TestRescuedData(t *testing.T) {
	const pinned = "schema=n INT, s STRUCT<a:INT>, l ARRAY<INT>, m MAP<STRING,INT>"
	for record, want := range map[string]string{
		`{"n":1,"n":2,"n":3}`:             `"n":[1,2]`,
		`{"n":1,"n":"x"}`:                 `"n":[1,"x"]`,
		`{"s":{"a":1},"s":{"b":2}}`:       `"s":[{"a":1},{"b":2}]`,
		`{"u":1,"u":null}`:                `"u":[1,null]`,
		`{"s":{"a":1,"A":2},"N":3}`:       `"s":{"A":2},"N":3`,
		`{"l":[1,"x"],"m":{"k":1,"k":2}}`: `"l":[1,"x"],"m":{"k":1,"k":2}`,
		`{"_file_path":1,"n":NaN}`:        `"_file_path_2":1,"n":"NaN"`,
		"{\"n\":\"caf\xe9\"}\n{\"n\":9}":  `"_corrupt_record":"{\"n\":\"caf\\xe9\"}"`,
	} {
		r := newRig(t, pinned, "rescued-data-column=kept")
		r.load(r.put("a.json", record))
		rows := r.rows()
		row, _ := decodeJSON(t, rows[len(rows)-1]).(map[string]decoded)
		same(t, record, fmt.Sprint(row["kept"]), fmt.Sprintf(`{%s,"_file_path":"%s"}`, want, r.files[0].URL))
	}
}

func TestFoldersAndPartitions(t *testing.T) {
	r := newRig(t, "partition-by=day,kind")
	r.put("day=a%3Ab/1.json", lines(`{"kind":"x/y","day":"a:b"}`, `{"kind":""}`, `{"kind":"x/y","day":"other"}`))
	r.put("2.json", `{"kind":"z","day":"own"}`)
	r.load(r.files...)
	path := fmt.Sprintf(`\"_file_path\":\"%s\"}"}`, r.files[0].URL)
	same(t, "rows", lines(r.rows()...), lines(
		`{"kind":"x/y","day":"a:b","_rescued_data":"{\"day\":\"other\",`+path,
		`{"kind":"x/y","day":"a:b","_rescued_data":null}`,
		`{"kind":"z","day":"own","_rescued_data":null}`,
		`{"kind":null,"day":"a:b","_rescued_data":"{\"kind\":\"\",`+path,
	))
}

func TestNotNullFailsOnlyItsFile(t *testing.T) {
	r := newRig(t)
	r.table.Schema = `{"type":"struct","fields":[{"name":"n","type":"long","nullable":false,"metadata":{}}]}`
	result := r.load(r.put("a.json", `{"n":1}{}`), r.put("b.json", `{"n":2}`))
	same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Failed, decode.Loaded}))
	same(t, "rows", len(r.rows()), 1)
}

func TestAStopLeavesNoDataFile(t *testing.T) {
	r := newRig(t, "stop-on-new-columns=true")
	r.load(r.put("a.json", `{"n":1}`))
	_, err := r.try(r.put("b.json", `{"n":2}`), r.put("c.json", `{"x":3}`))
	if _, ok := errors.AsType[*NewColumnsError](err); !ok || !refusal.Is(err) || !strings.Contains(err.Error(), "c.json") {
		t.Fatalf("got %v", err)
	}
	same(t, "data files", len(r.keys(r.config.Data)), 1)
}

func TestMergeSchemaRefusesWhatWouldMisreadFiles(t *testing.T) {
	field := func(name, kind, metadata string) string {
		return fmt.Sprintf(`{"name":%q,"type":%q,"nullable":true,"metadata":{%s}}`, name, kind, metadata)
	}
	table := func(fields ...string) string { return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}` }
	mapped := func(id int) string {
		return fmt.Sprintf(`"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":"c%d"`, id, id)
	}
	a, b, c := field("a", "integer", ""), field("b", "string", ""), field("c", "string", "")
	merged, err := mergeSchema(table(a, b), table(a, c))
	same(t, "two new columns", fmt.Sprint(merged, err), fmt.Sprint(table(a, b, c), nil))
	for name, pair := range map[string][2]string{
		"retyped":             {table(field("a", "string", "")), table(a)},
		"widened by another":  {table(field("a", "long", "")), table(a)},
		"narrowed by another": {table(a), table(field("a", "long", ""))},
		"an id taken":         {table(field("b", "string", mapped(1))), table(field("c", "string", mapped(1)))},
	} {
		if _, err := mergeSchema(pair[0], pair[1]); err == nil {
			t.Errorf("%s: no conflict", name)
		}
	}
}

func TestPlanWritesNothing(t *testing.T) {
	r := newRig(t, "infer-column-types=true", "schema-hints=id INT")
	r.put("a.json", lines(`{"id":"x","n":1}`, `{"id":2,"n":null}`, `{}`))
	loader, err := New(r.config)
	r.check(err)
	preview, err := loader.Preview(t.Context(), r.request(r.files), 2)
	r.check(err)
	same(t, "columns", fmt.Sprint(preview.Columns), "[{id INT given by --schema-hints} {n BIGINT every value in the sample fits it} {_rescued_data STRING added by Silt}]")
	same(t, "rows", preview.Rows.Rows, 2)
	same(t, "rescued", preview.Files[0].RescuedRows, 1)
	same(t, "objects", len(r.keys(r.config.Data))+len(r.keys(r.config.Schemas)), 0)
}

// With two decoders and one file, the idle one's core decompresses and encodes for the other.
func TestASpareCoreChangesNoRow(t *testing.T) {
	const rows = 200_000
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(numbered(0, rows)))
	_ = w.Close()
	load := func(parallelism, content string) (status string, loaded []string, objects int) {
		r := newRig(t, "parallelism="+parallelism, "metadata-columns=file=file_name")
		r.tune = small
		result := r.load(r.put("a.json", numbered(-3, 0)), r.put("b.json.gz", content))
		return statuses(result), r.rows(), len(r.keys(r.config.Data)) - len(r.adds)
	}
	for content, want := range map[string]int{packed.String(): rows + 3, packed.String()[:packed.Len()-9]: 3} {
		alone, wanted, _ := load("1", content)
		helped, got, strays := load("2", content)
		same(t, "statuses", helped, alone)
		same(t, "rows", len(got), want)
		same(t, "the rows are the same", slices.Equal(got, wanted), true)
		same(t, "objects that no commit names", strays, 0)
	}
}

func TestAPreviewFindsTheRowsAfterManyDeletes(t *testing.T) {
	r := newRig(t, "cdc=dms", "keys=id", "metadata-columns=_source_file=file_path")
	r.put("20260304-050607123.csv", "Op,id\nD,1\nD,2\nD,3\nI,4\nI,5\nI,6\n")
	loader, err := New(r.config)
	r.check(err)
	preview, err := loader.Preview(t.Context(), r.request(r.files), 2)
	r.check(err)
	if preview.Rows.Rows != 2 {
		t.Errorf("the preview has %d rows, want 2", preview.Rows.Rows)
	}
}
