package corpus

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"
)

// The shapes that are hard on memory.
var (
	// Keys is a CSV of 6 MB in which every row has a key of its own.
	Keys = Shape{Name: "keys", Ext: ".csv", Files: 1, RowsPerFile: 300_000, header: "key,n,word\n", record: keyed}
	// WideKeys is a CSV of 200 columns, whose key has 3,000 values.
	WideKeys = Shape{Name: "wide-keys", Ext: ".csv", Files: 1, RowsPerFile: 30_000, header: wideHeader(), record: wideKeyed}
	// Tenants is 115 MB of Events, each with one of 1,000 keys at random.
	Tenants = Shape{Name: "tenants", Ext: ".json", Files: 13, RowsPerFile: 28_000, record: tenantEvent}
	// Swarm is 300,000 files of one event, in one folder.
	Swarm = Events.Sized("swarm", 300_000, 1)
)

// The numbers of keys in WideKeys and Tenants.
const (
	WideKeyCount = 3000
	TenantCount  = 1000
)

const wideColumns = 200

func keyed(line []byte, r random, n int) []byte {
	return fmt.Appendf(line, "k%06d,%d,%s", n, r.IntN(100_000), r.pick(words))
}

func wideHeader() string {
	header := "key"
	for i := 1; i < wideColumns; i++ {
		header += ",c" + strconv.Itoa(i)
	}
	return header + "\n"
}

func wideKeyed(line []byte, r random, n int) []byte {
	line = fmt.Appendf(line, "k%d", n%WideKeyCount)
	for range wideColumns - 1 {
		line = strconv.AppendInt(append(line, ','), r.Int64N(10_000), 10)
	}
	return line
}

func tenantEvent(line []byte, r random, n int) []byte {
	line = event(line, r, n)
	return fmt.Appendf(line[:len(line)-1], `,"key":"t%d"}`, r.IntN(TenantCount))
}

// Giants returns, for each format, eight files of one record of 60 MB that no codec shrinks by much.
func Giants() []Shape {
	giant := func(name, ext, before, after string, convert func(io.Writer, []byte) error) Shape {
		record := func(line []byte, r random, _ int) []byte {
			return append(appendNoise(append(line, before...), r), after...)
		}
		return Shape{Name: "giant-" + name, Ext: ext, Files: 8, RowsPerFile: 1, record: record, convert: convert}
	}
	xml := giant("xml", ".xml", "<rows><row><text>", "</text></row></rows>", nil)
	xml.RowTag = "row"
	return []Shape{
		giant("json", ".json", `{"text":"`, `"}`, nil),
		giant("gzip", ".json.gz", `{"text":"`, `"}`, nil),
		giant("csv", ".csv", "n,text\n1,", "", nil),
		xml,
		giant("text", ".txt", "", "", nil),
		giant("binary", ".bin", "", "", nil),
		giant("avro", ".avro", "", "", asAvro),
		giant("parquet", ".parquet", "", "", asParquet),
	}
}

func appendNoise(line []byte, r random) []byte {
	const size = 60_000_000
	noise := make([]byte, 0, size/4*3)
	for len(noise) < cap(noise) {
		noise = binary.LittleEndian.AppendUint64(noise, r.Uint64())
	}
	return base64.StdEncoding.AppendEncode(line, noise)
}

type textRow struct {
	Text string `avro:"text" parquet:"text"`
}

func asAvro(w io.Writer, line []byte) error {
	return writeAvro(w, `{"type": "record", "name": "row", "fields": [{"name": "text", "type": "string"}]}`, []textRow{{string(bytes.TrimSpace(line))}})
}

func asParquet(w io.Writer, line []byte) error {
	rows := []textRow{{string(bytes.TrimSpace(line))}}
	return parquet.Write(w, rows, parquet.Compression(&parquet.Snappy), parquet.SkipPageBounds("text"), parquet.SkipPageStatistics("text"))
}
