package behaviour

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func TestBytes(t *testing.T) {
	members := gz("{\"n\":1}\n") + gz("{\"n\":2}\n")
	for name, c := range map[string]struct {
		files files
		flags []string
		code  int
		rows  []string
		says  string
	}{
		"empty files":          {files: files{"e.json.gz": "", "f.json.gz": gz(""), "g.json": `{"n":1}`}, rows: []string{`{"n":1}`}},
		"every gzip member":    {files: files{"a.json.gz": members}, rows: []string{`{"n":1}`, `{"n":2}`}},
		"gzip under any name":  {files: files{"a.json": members, "b.json.gz": `{"n":3}`}, rows: []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}},
		"cut gzip adds no row": {files: files{"a.json.gz": members[:len(members)-4], "b.json": `{"n":3}`}, code: 4, rows: []string{`{"n":3}`}, says: "cut short"},
		"byte order mark":      {files: files{"a.csv": "\uFEFFsku,qty\na,1\n"}, rows: []string{`{"qty":1,"sku":"a"}`}},
		"--encoding":           {files: files{"a.csv": "s\ncaf\xe9\n"}, flags: []string{"--encoding=windows-1252"}, rows: []string{`{"s":"café"}`}},
		"bytes that do not decode": {files: files{"a.json": "{\"s\":\"caf\xe9\"}\n{\"s\":\"tea\"}\n"}, flags: []string{"--mode=DROPMALFORMED"},
			rows: []string{`{"s":"tea"}`}, says: "--encoding"},
		"a huge integer in a long": {files: files{"a.json": `{"n":100000000000000000001}`}, flags: []string{"--schema-hints=n LONG"},
			rows: []string{`{"_rescued_data":"{\"n\":100000000000000000001}"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := load(t, c.files.folder(t), c.code, append(c.flags, "--infer-column-types")...)
			expectRows(t, l.rows(t), c.rows...)
			l.expectSaid(t, c.says)
		})
	}
}

func TestCodecsAsOthersWriteThem(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import pyarrow as pa, struct
line = lambda codec: ('{"codec":"%s"}\n' % codec).encode()
for codec, suffix in (("gzip", "gz"), ("zstd", "zst"), ("bz2", "bz2")):
    with pa.CompressedOutputStream(f"{args}/a.json.{suffix}", codec) as f:
        f.write(line(codec))
block = pa.compress(line("snappy"), "snappy", asbytes=True)
with open(f"{args}/a.json.snappy", "wb") as f:
    f.write(struct.pack(">II", len(line("snappy")), len(block)) + block)`, source, nil)
	expectRows(t, load(t, source, 0).rows(t), `{"codec":"bz2"}`, `{"codec":"gzip"}`, `{"codec":"snappy"}`, `{"codec":"zstd"}`)
}

func TestLimitsFailOnlyTheFile(t *testing.T) {
	long := strings.Repeat("x", 65<<20)
	for name, c := range map[string]struct{ bad, good, flag string }{
		"long.json": {`{"a":"` + long + `"}`, `{"a":"b"}`, "--max-record-bytes"},
		"long.csv":  {"a\n" + long, "a\nb", "--max-record-bytes"},
		"long.xml":  {"<r><a>" + long + "</a></r>", "<r><a>b</a></r>", "--max-record-bytes"},
		"deep.json": {strings.Repeat(`{"a":[`, 1<<20), `{"a":"b"}`, "--max-depth"},
		"deep.xml":  {"<r>" + strings.Repeat("<a>", 1<<20), "<r><a>b</a></r>", "--max-depth"},
	} {
		t.Run(name, func(t *testing.T) {
			var flags []string
			if strings.HasSuffix(name, ".xml") {
				flags = []string{"--row-tag=r"}
			}
			l := load(t, files{name: c.bad, "not-" + name: c.good}.folder(t), 4, flags...)
			expectRows(t, l.rows(t), `{"a":"b"}`)
			l.expectSaid(t, c.flag)
		})
	}
}

func object(keys int) string {
	members := make([]string, keys)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":%d`, i, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestKeysPastTheLimitsAreRescued(t *testing.T) {
	for flag, c := range map[string]struct {
		record, last, hints string
		columns             int
	}{
		"--max-columns":  {object(2100), `"k2099":2099`, "", 2001},
		"--max-new-keys": {`{"id":1,"m":` + object(250) + `}`, `"k249":249`, "m.k0 INT", 3},
	} {
		t.Run(flag, func(t *testing.T) {
			l := load(t, files{"a.json": c.record}.folder(t), 0, "--infer-column-types", "--schema-hints="+c.hints)
			l.expectSaid(t, flag, "MAP")
			rescued, _ := l.SQL(t, "select _rescued_data from t")[0]["_rescued_data"].(string)
			if columns := len(l.Schema(t)); columns > c.columns || !strings.Contains(rescued, c.last) {
				t.Errorf("%d columns, and rescued %.200s", columns, rescued)
			}
		})
	}
}
