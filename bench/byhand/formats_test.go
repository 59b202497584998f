package byhand

import (
	"bytes"
	stdgzip "compress/gzip"
	stdcsv "encoding/csv"
	stdjson "encoding/json"
	stdxml "encoding/xml"
	"io"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	avrolib "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/avro"
	"github.com/silt/silt/internal/format/csv"
	"github.com/silt/silt/internal/format/excel"
	"github.com/silt/silt/internal/format/gunzip"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/testkit/formattest"
)

// target takes the rows of a fast path.
type target struct{ batch *column.Batch }

func (t target) Batch() *column.Batch { return t.batch }

func (target) Rest(value.Value) bool { return false }

func (target) Child(parent *column.Node, name []byte) *column.Node {
	for _, child := range parent.Children {
		if child.Field.Name == string(name) {
			return child
		}
	}
	return nil
}

// fill replaces a batch's rows with a file's, by the fast path. The general path takes the few records that it leaves.
func fill(f format.Format, file []byte, batch *column.Batch) int {
	reader, to := must(f.Open(formattest.File(file))), target{batch}
	defer reader.Close()
	batch.Truncate(0)
	count(func() error {
		if reader.(format.Filler).Fill(to) > 0 {
			return nil
		}
		record, err := reader.Next()
		if err != nil {
			return err
		}
		batch.Seal()
		for member := range record.Items() {
			if to.Child(batch.Root, member.Name()).Leaf.Append(member.Kind(), member.Text(), 0, 0) != column.Exact {
				panic(string(member.Text()))
			}
		}
		batch.Rows++
		return nil
	})
	return batch.Rows
}

// records reads a file by the general path.
func records(f format.Format, file []byte) int {
	reader := must(f.Open(formattest.File(file)))
	defer reader.Close()
	return count(func() error { _, err := reader.Next(); return err })
}

// decodeAll decodes every record into one T.
func decodeAll[T any](decoder interface{ Decode(any) error }) int {
	var record T
	return count(func() error { return decoder.Decode(&record) })
}

// elements counts the elements of a name. RawToken is the library's fastest way, and builds no record.
func elements(r io.Reader, name string) (n int) {
	decoder := stdxml.NewDecoder(r)
	count(func() error {
		token, err := decoder.RawToken()
		if start, ok := token.(stdxml.StartElement); ok && start.Name.Local == name {
			n++
		}
		return err
	})
	return n
}

func BenchmarkJSON(b *testing.B) {
	file, f, batch := generate(b, corpus.Events), formattest.New(b, json.New, nil), newBatch(eventColumns, nil)
	side(b, "silt", rows, func() int { return fill(f, file, batch) })
	side(b, "silt-general", rows, func() int { return records(f, file) })
	side(b, "stdlib-struct", rows, func() int { return decodeAll[event](stdjson.NewDecoder(bytes.NewReader(file))) })
	side(b, "stdlib-map", rows, func() int { return decodeAll[map[string]any](stdjson.NewDecoder(bytes.NewReader(file))) })
}

// The first two sides fill typed columns by Silt's rules. The last two only split the cells.
func BenchmarkCSV(b *testing.B) {
	file, f, batch := generate(b, corpus.Trips), formattest.New(b, csv.New, nil), newBatch(tripColumns, nil)
	split := func(each func(cells []string)) int {
		reader := stdcsv.NewReader(bytes.NewReader(file))
		reader.ReuseRecord = true
		must(reader.Read())
		return count(func() error { cells, err := reader.Read(); each(cells); return err })
	}
	side(b, "silt", rows, func() int { return fill(f, file, batch) })
	side(b, "stdlib", rows, func() int {
		var text []byte
		batch.Truncate(0)
		return split(func(cells []string) {
			for i, cell := range cells {
				if text = append(text[:0], cell...); cell == "" {
					batch.Root.Leaves[i].AppendLevel(0, 0)
				} else if batch.Root.Leaves[i].Append(value.Text, text, 0, 0) != column.Exact {
					panic(cell)
				}
			}
		})
	})
	side(b, "silt-general", rows, func() int { return records(f, file) })
	side(b, "stdlib-cells", rows, func() int { return split(func([]string) {}) })
}

func BenchmarkXML(b *testing.B) {
	file := must(stdxml.Marshal(struct {
		XMLName stdxml.Name `xml:"events"`
		Events  []event     `xml:"event"`
	}{Events: events(b)}))
	f := formattest.New(b, xml.New, map[string]string{"format": "xml", "row-tag": "event"})
	side(b, "silt", rows, func() int { return records(f, file) })
	side(b, "stdlib-tokens", rows, func() int { return elements(bytes.NewReader(file), "event") })
}

// The library only unpacks and tokenizes the texts and the sheet: the least that a reader built on it must do.
func BenchmarkWorkbook(b *testing.B) {
	file, f := generate(b, corpus.Workbook), formattest.New(b, excel.New, nil)
	side(b, "silt", rows, func() int { return records(f, file) })
	side(b, "stdlib-tokens", rows, func() int {
		parts := must(zip.NewReader(bytes.NewReader(file), int64(len(file))))
		elements(must(parts.Open("xl/strings.xml")), "si")
		return elements(must(parts.Open("xl/sheet.xml")), "row") - 1
	})
}

func BenchmarkAvro(b *testing.B) {
	var file bytes.Buffer
	writer := must(ocf.NewWriter(&file, avrolib.MustSchemaFor[event]()))
	for _, e := range events(b) {
		check(writer.Encode(&e))
	}
	check(writer.Close())
	f, open := formattest.New(b, avro.New, nil), func() *ocf.Reader { return must(ocf.NewReader(bytes.NewReader(file.Bytes()))) }
	side(b, "silt", rows, func() int { return records(f, file.Bytes()) })
	side(b, "twmb-struct", rows, func() int { return decodeAll[event](open()) })
	side(b, "twmb-map", rows, func() int { return decodeAll[map[string]any](open()) })
}

func BenchmarkGzip(b *testing.B) {
	file, ours := generate(b, corpus.Nested), new(gunzip.Reader)
	drain := func(r io.Reader) int { return int(must(io.Copy(io.Discard, r))) }
	standard := func() int { return drain(must(stdgzip.NewReader(bytes.NewReader(file)))) }
	size := standard()
	side(b, "silt", size, func() int { ours.Reset(bytes.NewReader(file)); return drain(ours) })
	side(b, "klauspost", size, func() int { return drain(must(gzip.NewReader(bytes.NewReader(file)))) })
	side(b, "stdlib", size, standard)
}
