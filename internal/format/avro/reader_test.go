package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/testkit/formattest"
	"github.com/silt/silt/internal/testkit/oracle"
)

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

func text(s string) string { return long(int64(len(s))) + s }

// file is a container of one block.
func file(schema string, count int64, data string) string {
	const sync = "0123456789abcdef"
	return magic + long(1) + text("avro.schema") + text(schema) + long(0) + sync + long(count) + text(data) + sync
}

const (
	list = `{"type":"record","name":"n.List","fields":[{"name":"v","type":"long"},{"name":"next","type":["null","List"]}]}`
	rich = `{"type":"record","name":"r","fields":[
		{"name":"e","type":{"type":"enum","name":"e","symbols":["A","B"]}},
		{"name":"m","type":{"type":"map","values":{"type":"array","items":["null","int","long"]}}},
		{"name":"u","type":["string","boolean"]},
		{"name":"f","type":"float"},
		{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"t","type":{"type":"int","logicalType":"time-millis"}},
		{"name":"ns","type":{"type":"long","logicalType":"timestamp-nanos"}},
		{"name":"again","type":"e"}]}`
)

var richRecord = long(1) + long(-1) + long(6) + text("k") + long(2) + long(0) + long(2) + long(7) + long(0) + long(0) +
	long(1) + "\x01" + "\x00\x00\xc0\x3f" + text("\xfb\x2e") + long(-1) + long(3_600_500) + long(-1) + long(0)

func TestValuesAndDamage(t *testing.T) {
	whole := file(`"long"`, 1, long(5))
	formattest.Run(t, New, []formattest.Case{
		{Name: "every kind", File: file(rich, 1, richRecord), Records: []string{`{"e":"B","m":{"k":[null,7]},"u":true,"f":1.5,"d":-12.34,` +
			`"day":"1969-12-31","t":"01:00:00.5","ns":"1969-12-31T23:59:59.999999Z","again":"A"}`}},
		{Name: "no record", File: whole, Records: []string{`{"value":5}`}},
		{Name: "recursive", File: file(list, 1, long(1)+long(1)+long(2)+long(0)), Records: []string{`{"v":1,"next":{"v":2,"next":null}}`}},
		{Name: "too deep", File: file(list, 1, strings.Repeat(long(1), 1000)), Says: "--max-depth"},
		{Name: "endless nulls", File: file(`{"type":"array","items":"null"}`, 1, long(1<<60)), Flags: map[string]string{"max-record-bytes": "1MiB"}, Says: "--max-record-bytes"},
		{Name: "endless records", File: file(`"null"`, 1<<60, ""), Says: "damaged"},
		{Name: "huge string", File: file(`"string"`, 1, long(1<<60)), Says: "damaged"},
		{Name: "huge header", File: magic + long(1) + long(1<<60), Says: "damaged"},
		{Name: "no such branch", File: file(`["null"]`, 1, long(1)), Says: "damaged"},
		{Name: "bytes left over", File: file(`"long"`, 1, long(5)+long(6)), Records: []string{`{"value":5}`}, Says: "damaged"},
		{Name: "wrong marker", File: whole[:len(whole)-1] + "!", Says: "damaged"},
		{Name: "cut", File: whole[:len(whole)-1], Says: "cut short"},
		{Name: "not Avro", File: "a,b\n", Says: "--format"},
		{Name: "exponential schema", File: file(doubling(40), 0, ""), Says: "too large"},
	})
}

func doubling(levels int) string {
	if levels == 0 {
		return `{"type":"fixed","name":"r0","size":1}`
	}
	return fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, levels, doubling(levels-1), levels-1)
}

func TestDeclaredTypes(t *testing.T) {
	for schema, want := range map[string]string{
		rich: "e STRING, m MAP<STRING, ARRAY<BIGINT>>, u STRING, f FLOAT, d DECIMAL(5,2), day DATE, t STRING, ns TIMESTAMP, again STRING",
		list: "v BIGINT, next STRING",
	} {
		_, columns, err := compile(schema, 10)
		if got := columns.DDL(); err != nil || strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
			t.Errorf("%s, want %s; error %v", got, want, err)
		}
	}
}

func TestStoreErrorsPassUnchanged(t *testing.T) {
	whole, f := file(rich, 1, richRecord), formattest.New(t, New, nil)
	for cut := range len(whole) + 1 {
		in := format.Input{Stream: io.MultiReader(strings.NewReader(whole[:cut]), iotest.ErrReader(io.ErrUnexpectedEOF))}
		if got := formattest.Read(t, f, in); !errors.Is(got.Err, io.ErrUnexpectedEOF) {
			t.Fatalf("after %d bytes: %v", cut, got.Err)
		}
	}
}

func TestManyBlocksByFastavro(t *testing.T) {
	dir := t.TempDir()
	oracle.Python(t, `
import fastavro
schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "long"}]}
for codec in ("null", "deflate", "bzip2", "xz"):
    with open(f"{args}/{codec}", "wb") as f:
        fastavro.writer(f, schema, ({"n": n} for n in range(1000)), codec=codec, sync_interval=100)`, dir, nil)
	var want []string
	for n := range 1000 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	for _, codec := range []string{"null", "deflate", "bzip2", "xz"} {
		content, err := os.ReadFile(filepath.Join(dir, codec))
		if got := formattest.Read(t, formattest.New(t, New, nil), formattest.File(content)); err != nil || got.Err != nil || !slices.Equal(got.Records, want) {
			t.Errorf("%s: %d records; %v, %v", codec, len(got.Records), err, got.Err)
		}
	}
}

func TestSparksOldCalendar(t *testing.T) {
	const schema = `{"type":"record","name":"r","fields":[{"name":"d","type":{"type":"int","logicalType":"date"}},
		{"name":"ms","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"local","type":{"type":"long","logicalType":"local-timestamp-millis"}}]}`
	const day = -171_655
	plain := file(schema, 1, long(day)+long(day*86_400_000)+long(day*86_400_000))
	marked := func(key, value string) string {
		return magic + long(2) + text("org.apache.spark.version") + text("3.5.1") + text("org.apache.spark."+key) + text(value) + plain[len(magic):]
	}
	asStored := []string{`{"d":"1500-01-10","ms":"1500-01-10T00:00:00Z","local":"1500-01-10T00:00:00"}`}
	asMeant := []string{`{"d":"1500-01-01","ms":"1500-01-01T00:00:00Z","local":"1500-01-10T00:00:00"}`}
	formattest.Run(t, New, []formattest.Case{
		{Name: "legacy mode", File: marked("legacyDateTime", ""), Records: asMeant},
		{Name: "Spark 2", File: marked("version", "2.4.8"), Records: asMeant},
		{Name: "Spark 3", File: marked("timeZone", "UTC"), Records: asStored},
		{Name: "another writer", File: plain, Records: asStored},
	})
}

func FuzzReader(f *testing.F) {
	f.Add(rich, []byte(richRecord), []byte(file(list, 1, long(1)+long(0))))
	f.Add(list, []byte(long(1)+long(0)), []byte(magic))
	avro := formattest.New(f, New, map[string]string{"max-record-bytes": "64KiB"})
	f.Fuzz(func(t *testing.T, schema string, record, whole []byte) {
		formattest.Read(t, avro, formattest.File(file(schema, 1, string(record))))
		formattest.Read(t, avro, formattest.File(whole))
	})
}
