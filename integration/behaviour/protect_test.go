package behaviour

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// In these files every email has the word "hush", every phone the digits 5550100, and every ssn, which is excluded, "covert".
// "plain-sight" stands in a field that is not protected, and shows that the search for the others can find a value.
const hashKey = "an-unguessable-key"

var protectedTexts = []string{"hush", "5550100", "covert", hashKey}

// protectedSources has a folder for each format. Its first file has the same three clean rows in each; the others are damaged or odd.
const protectedSources = `
import io, json, os, tarfile, zipfile
import fastavro, openpyxl, pyarrow as pa, pyarrow.parquet as pq
def put(name, content):
    os.makedirs(os.path.dirname(f"{args}/{name}"), exist_ok=True)
    with open(f"{args}/{name}", "wb") as f:
        f.write(content.encode() if isinstance(content, str) else content)
names = ["id", "email", "phone", "ssn", "note"]
cells = [[1, "ann@hush.example", 5550100111, "covert-1", "plain-sight"], [2, "zoë@hush.example", 5550100222, "covert-2", "b"], [3, None, None, None, "c"]]
clean = [dict(zip(names, row)) for row in cells]
odd = {"id": "x", "EMAIL": "up@hush", "phone": 5550100.5, "SSN": "covert", "customer": {"phone": "5550100333", "tier": 1}}

lines = "".join(json.dumps(row) + "\n" for row in clean)
broken = json.dumps(odd) + """
{"id":5,"email":"a@hush","email":"b@hush","ssn":"covert","ssn":"covert","phone":[5550100444,{"5550100":true}]}
{"id":6,"email":"cut@hush","ssn":"covert
{"id":7,"email":{"hush":"hush"},"customer":[{"phone":5550100555}],"customer.phone":"5550100"}
["hush","covert"]
{"id":8,"email":hush,"phone":05550100}
"""
put("json/a.json", lines); put("json/b.json", broken); put("json/c.json", b'{"email":"\xffhush"}\n')

table = ",".join(names) + "\n" + "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in cells)
ragged = "id,EMAIL,phone,SSN,note,email,ssn\nx,a@hush,5550100.5,covert,n,b@hush,covert\nshort@hush,5550100,covert\n" \
    "4,Orr,long@hush,5550100,covert,n,c@hush,covert\n5,\"open@hush,5550100,covert,n,,\n"
headless = "6,lost@hush,5550100666,covert,n\n7,lost@hush,5550100777,covert,n\n"
put("csv/a.csv", table); put("csv/b.csv", ragged); put("csv/c.csv", headless)

def element(row): return "<row>" + "".join(f"<{k}>{v}</{k}>" for k, v in row.items() if v is not None) + "</row>\n"
put("xml/a.xml", "<rows>\n" + "".join(map(element, clean)) + "</rows>")
put("xml/b.xml", """<rows><row><id>x</id><EMAIL>up@hush</EMAIL><ssn k="covert">covert</ssn><customer><phone>5550100</phone></customer></row>
<row><id>5</id><email kind="hush">a@hush</email><phone>5550100</phone><phone>5550100</phone></row>
<row><id>6</id><email>bad@hush</phone><ssn>covert</ssn></row>
<row><id>7</id><email>&hush;</email></row>
<row><id>8</id><email>cut@hush""")

def sheet(rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows: book.active.append(row)
    book.save(out)
    return out.getvalue()
put("excel/a.xlsx", sheet([names, *cells]))
put("excel/b.xlsx", sheet([["id", "EMAIL", "phone", "SSN", "note", "email"], ["x", "a@hush", 5550100.5, "covert", "n", "b@hush"], [5, "short@hush"], [6, "a@hush", 5550100, "covert", "n", "b@hush", "more"]]))
put("excel/c.xlsx", sheet([[6, "lost@hush", 5550100666, "covert", "n"], [7, "lost@hush", 5550100777, "covert", "n"]]))

def parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), out, compression="none")
    return out.getvalue()
nested = {"id": 5, "email": b"\xffhush", "phone": [5550100, None], "ssn": {"a": "covert"}}
put("parquet/a.parquet", parquet(clean)); put("parquet/b.parquet", parquet([odd])); put("parquet/c.parquet", parquet([nested]))
put("parquet/d.parquet", parquet(clean)[:-9])

def avro(rows, **types):
    out = io.BytesIO()
    fastavro.writer(out, {"type": "record", "name": "r", "fields": [{"name": k, "type": ["null", t]} for k, t in types.items()]}, rows)
    return out.getvalue()
whole = avro(clean, id="long", email="string", phone="long", ssn="string", note="string")
put("avro/a.avro", whole); put("avro/d.avro", whole[:-20])
put("avro/b.avro", avro([odd], id="string", EMAIL="string", phone="double", SSN="string",
    customer={"type": "record", "name": "c", "fields": [{"name": "phone", "type": "string"}, {"name": "tier", "type": "int"}]}))
put("avro/c.avro", avro([nested], id="long", email="bytes", phone={"type": "array", "items": ["null", "long"]}, ssn={"type": "map", "values": "string"}))

def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as z:
        for name, text in members.items(): z.writestr(name + ".csv", text)
    return out.getvalue()
put("zip/a.zip", zipped(a=table)); put("zip/b.zip", zipped(b=ragged)); put("zip/c.zip", zipped(b=ragged, c=headless))
def tarred(text):
    out, info = io.BytesIO(), tarfile.TarInfo("m.json")
    info.size = len(text.encode())
    with tarfile.open(fileobj=out, mode="w:gz") as tar: tar.addfile(info, io.BytesIO(text.encode()))
    return out.getvalue()
put("tar/a.tar.gz", tarred(lines)); put("tar/b.tar.gz", tarred(broken))
`

// protectedRuns are the ways in which each source is loaded. Add one for any option that could quote or copy a value.
var protectedRuns = map[string][]string{
	"plain":    nil,
	"typed":    {"--infer-column-types", "--schema-hints=id BIGINT, customer INT", "--sample-files=1", "--partition-by=email"},
	"anywhere": {"--hash-columns=**.email,**.phone", "--schema-evolution-mode=rescue", "--sample-files=1"},
	"failfast": {"--mode=FAILFAST"},
	"filed":    {"--schema=id BIGINT, email STRING, phone STRING, note STRING", "--bad-records-path=bad"},
	"no place": {"--schema=id BIGINT, note STRING, _corrupt_record STRING"},
	// Each expression fails on the hashed fields, and the odd files' rows are filtered or dropped.
	"shaped": {
		"--column=n=cast(email AS INT)", "--column=both=concat(email, phone)", "--where=id <> '5' OR cast(phone AS DATE) IS NULL",
		"--expect=numeric=cast(phone AS BIGINT) > 0", "--expect-or-drop=clean=id IN ('1', '2', '3') OR cast(email AS INT) > 0", "--bad-records-path=bad",
		"--schema-hints=id STRING",
	},
	"expected": {"--expect-or-fail=clean=id IN ('1', '2', '3') OR cast(email AS INT) > 0", "--schema-hints=id STRING"},
	"variant":  {"--single-variant-column=record"},
}

// protectedPipeline runs commands in a folder of its own, and keeps all that they say.
type protectedPipeline struct {
	dir  string
	said strings.Builder
}

func (p *protectedPipeline) run(t *testing.T, args ...string) {
	t.Helper()
	command := harness.Silt(args...).With("SILT_HASH_KEY="+hashKey, "SILT_LOG_LEVEL=debug", "SILT_COMPRESSION=none")
	command.Dir = p.dir
	result := command.Run(t)
	// Damaged files may end a command with 1 or 4. A usage error would mean that it tested nothing.
	if result.Code == 2 {
		t.Fatalf("%q was refused: %s", args, result.Stderr)
	}
	p.said.WriteString(result.Stdout + result.Stderr)
}

// expectProtected searches every message, and every name and byte that Silt has written.
func (p *protectedPipeline) expectProtected(t *testing.T) {
	t.Helper()
	written := map[string][]byte{"the messages": []byte(p.said.String())}
	err := filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		written[path] = append(content, path...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	// The ledger and checkpoints are compressed whatever --compression says.
	var decoded map[string]string
	oracle.Python(t, `
import pathlib, pyarrow.parquet as pq
result = {str(p): repr(pq.read_table(p, partitioning=None).to_pylist()) for p in pathlib.Path(args).rglob("*.parquet")}`, p.dir, &decoded)
	sawControl := false
	for path, text := range decoded {
		written[path] = append(written[path], text...)
		sawControl = sawControl || strings.Contains(text, "plain-sight")
	}
	if !sawControl {
		t.Error("no Parquet file has the value that is not protected, so the search proves nothing")
	}
	for place, content := range written {
		for _, text := range protectedTexts {
			if at := bytes.Index(content, []byte(text)); at >= 0 {
				t.Errorf("%s: %q", place, content[max(at-200, 0):min(at+50, len(content))])
			}
		}
	}
}

func TestProtectedValuesAreNowhere(t *testing.T) {
	sources := t.TempDir()
	oracle.Python(t, protectedSources, sources, nil)
	var want []string
	oracle.Python(t, `
import hmac
def hashed(text): return hmac.new(args.encode(), text.encode(), "sha256").hexdigest()
result = [f'{{"email":"{hashed(email)}","phone":"{hashed(phone)}"}}' for email, phone in [("ann@hush.example", "5550100111"), ("zoë@hush.example", "5550100222")]]
result.append('{"email":null,"phone":null}')`, hashKey, &want)

	for _, format := range []string{"json", "csv", "xml", "excel", "parquet", "avro", "zip", "tar"} {
		for name, extra := range protectedRuns {
			t.Run(format+"/"+name, func(t *testing.T) {
				t.Parallel()
				flags := slices.Concat([]string{"--exclude-columns=ssn", "--hash-columns=email,phone,customer.phone"}, extra)
				p, source := &protectedPipeline{dir: t.TempDir()}, filepath.Join(sources, format)
				if format == "xml" {
					flags = append(flags, "--row-tag=row")
				}
				p.run(t, slices.Concat([]string{"load", source, "t", "--path-glob-filter=a.*"}, flags)...)
				p.run(t, slices.Concat([]string{"plan", source, "t", "--path-glob-filter=*", "-n=20"}, flags)...)
				p.run(t, slices.Concat([]string{"load", source, "t", "--json"}, flags)...)
				commands := [][]string{{"status"}, {"rescued", "--json"}}
				if name == "plain" || name == "shaped" {
					commands = append(commands, []string{"status", "--json"}, []string{"rescued"}, []string{"files", "--json"}, []string{"schema", "--history"},
						[]string{"show"}, []string{"replay", "**"}, []string{"compact"}, []string{"retype", "id STRING, email STRING, extra INT"})
				}
				for _, command := range commands {
					p.run(t, slices.Insert(command, 1, "t")...)
				}
				if dropped, _ := filepath.Glob(filepath.Join(p.dir, "bad", "*", "*")); name == "shaped" && (len(dropped) == 0 || !strings.Contains(p.said.String(), "expression_error")) {
					t.Errorf("no expression failed, or no row was dropped, so the run proves nothing")
				}
				if p.expectProtected(t); name == "variant" || name == "no place" {
					return
				}
				var got []string
				for _, row := range oracle.Delta(filepath.Join(p.dir, "t")).DuckDB(t, "SELECT email, phone FROM t WHERE _source_file LIKE '%/"+format+"/a.%' ORDER BY id") {
					got = append(got, row.String())
				}
				if !slices.Equal(got, want) {
					t.Errorf("the clean rows have\n%s\nwhere Python's hmac gives\n%s", got, want)
				}
			})
		}
	}
}
