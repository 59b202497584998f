package byhand

import (
	"bytes"
	"io"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/formattest"
	"github.com/silt/silt/schema"
)

// storedEvent tells the library the encoding that suits each column, which Silt must find out.
type storedEvent struct {
	ID       string   `parquet:"event_id,optional,delta"`
	Time     int64    `parquet:"ts,optional,delta"`
	User     int64    `parquet:"user_id,optional,delta"`
	Type     string   `parquet:"event_type,optional,dict"`
	URL      string   `parquet:"url,optional,plain"`
	Referrer *string  `parquet:"referrer,dict"`
	Country  string   `parquet:"country,optional,dict"`
	Device   string   `parquet:"device,optional,dict"`
	Status   int64    `parquet:"status,optional,dict"`
	Duration int64    `parquet:"duration_ms,optional,dict"`
	Amount   *float64 `parquet:"amount,dict"`
	Bot      *bool    `parquet:"is_bot"`
}

func storedEvents(b *testing.B) (stored []storedEvent) {
	for _, e := range events(b) {
		stored = append(stored, storedEvent{e.ID, e.Time.UnixMicro(), e.User, e.Type, e.URL, e.Referrer, e.Country, e.Device, e.Status, e.Duration, e.Amount, &e.Bot})
	}
	return stored
}

func newWriter(w io.Writer) *parquet.GenericWriter[storedEvent] {
	return parquet.NewGenericWriter[storedEvent](w, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
}

// Each side starts from rows in memory, and keeps its writer from one file to the next.
func BenchmarkParquetWrite(b *testing.B) {
	var file bytes.Buffer
	writing := func(name string, write func() int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if file.Reset(); write() != rows {
					b.Fatal("rows are missing")
				}
			}
			b.ReportMetric(float64(file.Len()), "file-bytes")
		})
	}

	batch, columns, o := newBatch(eventColumns, nil), must(schema.ParseDDL(eventColumns)), parquetout.OptionsFor(table.Encoding{}, "")
	fill(formattest.New(b, json.New, nil), generate(b, corpus.Events), batch)
	encoder := must(parquetout.NewEncoder(columns, o))
	writing("silt", func() int {
		out := parquetout.NewFile(&file, columns, o)
		encoder.Add(batch)
		check(out.Append(encoder.Finish()))
		check(out.Close())
		return int(out.Rows())
	})

	stored, writer := storedEvents(b), newWriter(&file)
	writing("parquet-go-struct", func() int {
		writer.Reset(&file)
		defer func() { check(writer.Close()) }()
		return must(writer.Write(stored))
	})

	values := make([][]parquet.Value, len(columns.Fields))
	for i := range stored {
		for c, v := range writer.Schema().Deconstruct(nil, &stored[i]) {
			values[c] = append(values[c], v)
		}
	}
	writing("parquet-go-columns", func() (n int) {
		writer.Reset(&file)
		for c, w := range writer.ColumnWriters() {
			n = must(w.WriteRowValues(values[c]))
		}
		check(writer.Close())
		return n
	})
}

// Silt ends with every value in its column. The library's pages are less: they leave dictionaries unapplied.
func BenchmarkParquetRead(b *testing.B) {
	var out bytes.Buffer
	writer := newWriter(&out)
	must(writer.Write(storedEvents(b)))
	check(writer.Close())
	file, size := bytes.NewReader(out.Bytes()), int64(out.Len())
	cells := rows * len(writer.Schema().Columns())

	reader := parquetin.NewReader(parquetin.Limits{RowBytes: 64 << 20, Depth: 100})
	side(b, "silt", cells, func() (n int) {
		check(reader.Open(file, size))
		for reader.Read() == nil {
			n += reader.Batch().Rows * len(reader.Batch().Root.Leaves)
		}
		return n
	})

	eachPage := func(read func(parquet.Page) int) (n int) {
		for _, chunk := range must(parquet.OpenFile(file, size)).RowGroups()[0].ColumnChunks() {
			pages := chunk.Pages()
			for page, err := pages.ReadPage(); err == nil; page, err = pages.ReadPage() {
				n += read(page)
				parquet.Release(page)
			}
			check(pages.Close())
		}
		return n
	}
	buffer := make([]parquet.Value, 1024)
	side(b, "parquet-go-values", cells, func() int {
		return eachPage(func(page parquet.Page) (n int) {
			values := page.Values()
			count(func() error { read, err := values.ReadValues(buffer); n += read; return err })
			return n
		})
	})
	side(b, "parquet-go-pages", cells, func() int { return eachPage(func(page parquet.Page) int { return int(page.NumValues()) }) })
}

// The footer is seven bytes, and says that its schema has a million elements. The measure is the memory taken to refuse it.
func BenchmarkDamagedFooter(b *testing.B) {
	const footer = "\x15\x02\x19\xfc\xc0\x84\x3d"
	file := []byte("PAR1" + footer + "\x07\x00\x00\x00PAR1")
	refused := func(err error) int {
		if err == nil {
			return 0
		}
		return 1
	}
	reader := parquetin.NewReader(parquetin.Limits{RowBytes: 64 << 20, Depth: 100})
	side(b, "silt", 1, func() int { return refused(reader.Open(bytes.NewReader(file), int64(len(file)))) })
	side(b, "parquet-go", 1, func() int {
		return refused(thrift.Unmarshal(new(thrift.CompactProtocol), []byte(footer), new(format.FileMetaData)))
	})
}
