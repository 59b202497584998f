package behaviour

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

func (f files) zip() string { return f.zipWith(zip.FileHeader{Method: zip.Deflate}) }

// zipWith packs the files in name order, each under a copy of the header.
func (f files) zipWith(header zip.FileHeader) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header.Name = name
		member, err := w.CreateHeader(new(header))
		if err == nil {
			_, err = io.WriteString(member, f[name])
		}
		mustPack(err)
	}
	mustPack(w.Close())
	return out.String()
}

func (f files) tar() string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))})
		_, written := io.WriteString(w, f[name])
		mustPack(errors.Join(err, written))
	}
	mustPack(w.Close())
	return out.String()
}

// sharingOneMember lists a zip's only member twice, as a bomb does to unpack the same bytes again and again.
func sharingOneMember(packed string) string {
	list, end := strings.LastIndex(packed, "PK\x01\x02"), strings.LastIndex(packed, "PK\x05\x06")
	ending := []byte(packed[end:])
	ending[8], ending[10], ending[12] = 2, 2, 2*ending[12] // the two counts of members, and the size of their list
	return packed[:end] + packed[list:end] + string(ending)
}

// withMethod marks a zip's last member as compressed in another way.
func withMethod(packed string, method byte) string {
	changed := []byte(packed)
	changed[strings.LastIndex(packed, "PK\x01\x02")+10] = method
	return string(changed)
}

func mustPack(err error) {
	if err != nil {
		panic(err)
	}
}

func (l loaded) expectNoWarning(t *testing.T) {
	t.Helper()
	if strings.Contains(strings.ToLower(l.log), "warn") {
		t.Errorf("the log has a warning:\n%s", l.log)
	}
}

// loadWithMembers infers types, and has each row's member in the column m.
func loadWithMembers(t *testing.T, source, table string, flags ...string) loaded {
	t.Helper()
	result := harness.Silt(append([]string{"load", source, table, "--json", "--infer-column-types", "--metadata-columns=m=archive_member"}, flags...)...).OK(t)
	l := loaded{Table: oracle.Delta(table), log: result.Stderr + result.Stdout}
	result.JSON(t, &l.Summary)
	return l
}

func TestArchivesLoad(t *testing.T) {
	two := files{"a.csv": "n,s\n1,x\n", "d/b.csv.gz": gz("s;n\ny;2\n")}
	littered := files{"./a.csv": two["a.csv"], "d/": "", "d/b.csv.gz": two["d/b.csv.gz"], "__MACOSX/._a.csv": "\x00\x05", ".DS_Store": "\x00", "README.txt": "Hello", "_SUCCESS": ""}
	both := []string{`{"m":"a.csv","n":1,"s":"x"}`, `{"m":"d/b.csv.gz","n":2,"s":"y"}`}
	for name, c := range map[string]struct {
		files files
		flags []string
		rows  []string
		says  []string
	}{
		"zip":                  {files: files{"x.zip": littered.zip()}, rows: both},
		"tar.gz":               {files: files{"export.tar.gz": gz(littered.tar())}, rows: both},
		"tar":                  {files: files{"x.tar": two.tar()}, rows: both},
		"zip in gzip":          {files: files{"x.zip.gz": gz(two.zip())}, rows: both},
		"under another name":   {files: files{"x.csv": gz(two.tar())}, rows: both},
		"joined tars":          {files: files{"x.tgz": gz(files{"a.csv": two["a.csv"]}.tar()) + gz(files{"d/b.csv.gz": two["d/b.csv.gz"]}.tar())}, rows: both},
		"beside plain files":   {files: files{"p.csv": "n\n3\n", "x.zip": two.zip(), "empty.zip": files{}.zip()}, rows: append([]string{`{"n":3}`}, both...)},
		"gzip twice":           {files: files{"cwl-1.gz": gz(gz(`{"n":1}`) + gz(`{"n":2}`))}, flags: []string{"--format=json"}, rows: []string{`{"n":1}`, `{"n":2}`}},
		"named for its format": {files: files{"orders.csv.zip": files{"-": "n\n1\n"}.zip()}, rows: []string{`{"m":"-","n":1}`}},
		"members that do not tell": {files: files{"x.tgz": gz(files{"a.dat": "n\n1\n", "b.txt": "n\n2\n", "terms.pdf": "%PDF"}.tar())}, flags: []string{"--format=csv"},
			rows: []string{`{"m":"a.dat","n":1}`, `{"m":"b.txt","n":2}`}, says: []string{"terms.pdf (1 member)"}},
		"others are counted": {files: files{"x.zip": files{"a.csv": "n\n1\n", "b.json": "{}", "notes.txt": "Hello", "README": ""}.zip()}, flags: []string{"--format=csv"},
			rows: []string{`{"m":"a.csv","n":1}`}, says: []string{"b.json (2 members)", `"archive_member":3`}},
		"an archive of something else": {files: files{"p.csv": "n\n3\n", "x.zip": files{"a.png": "PNG"}.zip()}, rows: []string{`{"n":3}`}, says: []string{"a.png (1 member)"}},
		"a warning names its member": {files: files{"x.zip": files{"a.json": `{"n":1}`, "b.json": "{\"n\":2}\n{\"n\":\n{\"n\":3}\n"}.zip()}, flags: []string{"--mode=DROPMALFORMED"},
			rows: []string{`{"m":"a.json","n":1}`, `{"m":"b.json","n":2}`, `{"m":"b.json","n":3}`}, says: []string{"x.zip member b.json line 2"}},
		"a late member's column": {files: files{"x.zip": files{"a.csv": "n\n" + strings.Repeat("1\n", 1500), "b.csv": "n,late\n1.5,x\n"}.zip()},
			rows: append(slices.Repeat([]string{`{"m":"a.csv","n":1.0}`}, 1500), `{"late":"x","m":"b.csv","n":1.5}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := loadWithMembers(t, c.files.folder(t), filepath.Join(t.TempDir(), "table"), c.flags...)
			expectRows(t, l.rows(t), c.rows...)
			if l.expectSaid(t, c.says...); c.says == nil {
				l.expectNoWarning(t)
			}
		})
	}
}

func TestAnArchiveLoadsWholeOrNotAtAll(t *testing.T) {
	good := files{"a.csv": "n\n1\n", "b.csv": "n\n2222\n"}
	with := func(name, content string) files { return files{"a.csv": good["a.csv"], name: content} }
	packed, large := gz(good.tar()), with("b.csv", "n\n"+strings.Repeat("1\n", 1<<20))
	cases := map[string]struct{ content, says string }{
		"member.zip":    {with("b.csv.gz", gz("n\n2\n")[:20]).zip(), "member b.csv.gz: the compressed file is cut short"},
		"checksum.zip":  {strings.Replace(good.zipWith(zip.FileHeader{}), "2222", "2223", 1), "member b.csv: the archive is damaged"},
		"cut.zip":       {good.zip()[:100], "cut short"},
		"cut.tar":       {good.tar()[:1024], "the archive is cut short"},
		"cut.tgz":       {packed[:len(packed)-4], "cut short"},
		"nested.zip":    {with("z.zip", good.zip()).zip(), "member z.zip: it is an archive inside an archive"},
		"disguised.tar": {with("z.csv", packed).tar(), "member z.csv: it is an archive inside an archive"},
		"locked.zip":    {good.zipWith(zip.FileHeader{Flags: 1}), "member a.csv: it is encrypted"},
		"other.zip":     {files{"a.json": "{}"}.zip(), "holds no csv file, but 1 other member such as a.json"},
		"method.zip":    {withMethod(good.zip(), 9), "member b.csv: it is compressed with zip's method 9 Deflate64"},
		"overlap.zip":   {sharingOneMember(files{"a.csv": large["b.csv"][:1000]}.zipWith(zip.FileHeader{})), "members overlap"},
		"bomb.zip":      {large.zip(), "--max-expansion"},
		"bomb.tgz":      {gz(large.tar()), "--max-expansion"},
		"members.zip":   {with("b.csv.gz", gz(large["b.csv"])).zip(), "--max-expansion"},
		"thrice.csv.gz": {gz(gz(gz("n\n1\n"))), "more than twice"},
	}
	source := files{"plain.csv": "n\n9\n"}
	for name, c := range cases {
		source[name] = c.content
	}
	l := load(t, source.folder(t), 4, "--format=csv", "--infer-column-types", "--max-expansion=4")
	expectRows(t, l.rows(t), `{"n":9}`)
	listed := harness.Silt("files", l.URL, "--json").OK(t).Stdout
	for name, c := range cases {
		_, entry, _ := strings.Cut(listed, "/"+name+`"`)
		if entry, _, _ = strings.Cut(entry, `"url"`); !strings.Contains(entry, c.says) {
			t.Errorf("%s: the ledger does not say %q: %s", name, c.says, entry)
		}
	}
}

func TestArchivesAsOthersWriteThem(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import io, lzma, tarfile, zipfile, zlib, pyarrow as pa
line = lambda how: ('{"how":"%s"}\n' % how).encode()
for how, method in (("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED), ("bzip2", zipfile.ZIP_BZIP2)):
    with zipfile.ZipFile(f"{args}/{how}.zip", "w", method) as z, z.open("a.json", "w", force_zip64=True) as member:
        member.write(line(how))
for how, layout in (("tar.xz", tarfile.PAX_FORMAT), ("tar.bz2", tarfile.GNU_FORMAT)):
    with tarfile.open(f"{args}/a.{how}", "w:" + how[4:], format=layout) as t:
        member = tarfile.TarInfo("é" * 100 + ".json")
        member.size = len(line(how))
        t.addfile(member, io.BytesIO(line(how)))
for how, pack in (("xz", lzma.compress), ("zlib", zlib.compress), ("lz4", lambda b: pa.compress(b, "lz4", asbytes=True))):
    with open(f"{args}/a.json.{how}", "wb") as f:
        f.write(pack(line(how)))`, source, nil)
	var want []string
	for how := range strings.FieldsSeq("stored deflated bzip2 tar.xz tar.bz2 xz zlib lz4") {
		want = append(want, `{"how":"`+how+`"}`)
	}
	l := load(t, source, 0)
	expectRows(t, l.rows(t), want...)
	l.expectNoWarning(t)
}

func TestMembersOfTypedFormats(t *testing.T) {
	loose := t.TempDir()
	oracle.Python(t, `
import fastavro, openpyxl, pyarrow as pa, pyarrow.parquet as pq
for name, n, kind in (("a", 1, "int"), ("b", 5000000000, "long")):
    pq.write_table(pa.table({"n": pa.array([n], pa.int32() if kind == "int" else pa.int64())}), f"{args}/{name}.parquet")
    with open(f"{args}/{name}.avro", "wb") as f:
        fastavro.writer(f, {"type": "record", "name": "r", "fields": [{"name": "n", "type": kind}]}, [{"n": n}])
    book = openpyxl.Workbook()
    book.active.append(["n"]), book.active.append([n])
    book.save(f"{args}/{name}.xlsx")`, loose, nil)
	for _, extension := range []string{".parquet", ".avro", ".xlsx"} {
		members := files{}
		for _, name := range []string{"a" + extension, "b" + extension} {
			members[name] = readFile(t, filepath.Join(loose, name))
		}
		l := load(t, files{"x.zip": members.zip(), "y.tar": members.tar()}.folder(t), 0)
		expectRows(t, l.rows(t), `{"n":1}`, `{"n":1}`, `{"n":5000000000}`, `{"n":5000000000}`)
		l.expectNoWarning(t)
	}
	huge := files{"x.zip": files{"a.parquet": strings.Repeat("\x00", 20<<20)}.zip()}
	load(t, huge.folder(t), 4, "--memory-limit=64m").expectSaid(t, "member a.parquet: it can be read only by holding it in memory")
}

func TestBinaryFileKeepsAnArchiveAsStored(t *testing.T) {
	packed := files{"a.csv": "n\n1\n"}.zip()
	l := load(t, files{"x.zip": packed}.folder(t), 0, "--format=binaryFile")
	if rows := l.Table.Rows(t); len(rows) != 1 || rows[0]["content"] != fmt.Sprintf("%x", packed) {
		t.Errorf("rows %v", rows)
	}
}

func TestAnArchiveThroughTheOtherCommands(t *testing.T) {
	source, bad := files{"a.csv": "n\n1\n"}.folder(t), t.TempDir()
	flags := []string{"--metadata-columns=_source_file=file_path", "--bad-records-path", bad}
	l := loadWithMembers(t, source, filepath.Join(t.TempDir(), "table"), flags...)
	later := files{"b.csv": "n\n2\n", "c.csv": "n\n3\n\"4\"x\n5\n"}.zip()
	if err := os.WriteFile(filepath.Join(source, "later.zip"), []byte(later), 0o644); err != nil {
		t.Fatal(err)
	}
	if plan := harness.Silt("plan", source, l.URL, "--metadata-columns=m=archive_member").OK(t).Stdout; !strings.Contains(plan, "b.csv") {
		t.Errorf("the plan shows no row of the archive:\n%s", plan)
	}
	if got := loadWithMembers(t, source, l.URL, flags...).Summary; got.Files != 1 || got.Rows != 3 {
		t.Errorf("the later archive gave %+v", got)
	}
	harness.Silt("replay", l.URL, "**/later.zip").OK(t)
	expectRows(t, withoutNulls(l.DuckDB(t, "SELECT n, m FROM t")), `{"n":1}`, `{"m":"b.csv","n":2}`, `{"m":"c.csv","n":3}`, `{"m":"c.csv","n":5}`)
	filed, _ := filepath.Glob(filepath.Join(bad, "bad_records", "*"))
	var record struct {
		Member string
		Line   int
	}
	if len(filed) != 1 || json.Unmarshal([]byte(readFile(t, filed[0])), &record) != nil || record.Member != "c.csv" || record.Line != 3 {
		t.Errorf("%v was filed in %v", record, filed)
	}
}

// Under this limit both archives are too large to fetch at once, and large enough to be split if they were text.
func TestLargeArchivesOnABucket(t *testing.T) {
	const count, rows = 2000, 250
	members := files{}
	for i := range count {
		members[fmt.Sprintf("%04d.json", i)] = strings.Repeat(fmt.Sprintf("{\"n\":%d}\n", i), rows)
	}
	bucket := standin.NewBucket(t, standin.Start(t, standin.StartMinIO))
	for name, content := range (files{"x.zip": members.zipWith(zip.FileHeader{}), "y.tar": members.tar()}) {
		if err := stores.Put(t.Context(), bucket.Store(t, "in"), name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	var requests atomic.Int64
	counted := bucket.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".zip") {
			requests.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	table := filepath.Join(t.TempDir(), "table")
	harness.Silt("load", counted.At("in"), table, "--infer-column-types", "--memory-limit=64m").With(standin.Env()...).OK(t)
	expectRows(t, oracle.Sorted(oracle.Delta(table).DuckDB(t, "SELECT count(*) AS rows, count(DISTINCT n) AS members FROM t")),
		fmt.Sprintf(`{"members":%d,"rows":%d}`, count, 2*count*rows))
	if n := requests.Load(); n == 0 || n > 30 {
		t.Errorf("the zip took %d requests", n)
	}
}

func TestAZipOfTooManyMembersIsRefused(t *testing.T) {
	members := files{}
	for i := range 20_000 {
		members[fmt.Sprintf("%05d.json", i)] = ""
	}
	load(t, files{"x.zip": members.zipWith(zip.FileHeader{})}.folder(t), 4, "--memory-limit=64m").expectSaid(t, "so many members")
}

func TestAMemberThatHasLostItsHeaderFailsAFirstLoad(t *testing.T) {
	const headed, headerless = "name,secret\nAnn,foo\n", "Bo,hunter\nCy,swordfish\n"
	for _, members := range []files{{"a.csv": headed, "b.csv": headerless}, {"a.csv": headerless, "b.csv": headed}} {
		l := load(t, files{"x.zip": members.zip()}.folder(t), 4, "--exclude-columns=secret")
		if l.expectSaid(t, "lost its header"); l.Summary.Rows > 0 || strings.Contains(l.log, "hunter") {
			t.Errorf("%d rows, and:\n%s", l.Summary.Rows, l.log)
		}
	}
}

func TestJoinedZipsFail(t *testing.T) {
	// With the first, both have their lists at the same offset.
	for _, second := range []string{"n\n2\n", "n\n2\n3\n4444\n"} {
		load(t, files{"x.csv.zip": files{"a.csv": "n\n1\n"}.zip() + files{"b.csv": second}.zip()}.folder(t), 4).expectSaid(t, "several zips joined")
	}
}
