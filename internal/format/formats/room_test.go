package formats

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/silt/silt/internal/testkit/formattest"
)

type row struct {
	Text    string  `avro:"text" parquet:"text"`
	Numbers []int32 `avro:"numbers" parquet:"numbers,list"`
}

func asAvro(t *testing.T, r row) string {
	t.Helper()
	shape, err := avro.Parse(`{"type": "record", "name": "row", "fields": [
		{"name": "text", "type": "string"}, {"name": "numbers", "type": {"type": "array", "items": "int"}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, shape, ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Encode(r), w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// Each of these takes about 5 MB of memory, though most are far smaller as files.
func TestEveryFormatAsksForRoomForALargeRecord(t *testing.T) {
	const size, values = 5 << 20, 200_000
	text := strings.Repeat("x", size)
	var zipped, columns bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(`{"a":"` + text + `"}`))
	if err = errors.Join(err, zipper.Close(), parquet.Write(&columns, []row{{Text: text}},
		parquet.Compression(&parquet.Snappy), parquet.SkipPageBounds("text"), parquet.SkipPageStatistics("text"))); err != nil {
		t.Fatal(err)
	}
	for name, files := range map[string][]string{
		"json":       {`{"a":"` + text + `"}`, zipped.String(), `{"a":[` + strings.Repeat("0,", values) + "0]}"},
		"csv":        {"a\n" + text},
		"xml":        {"<r><a>" + text + "</a></r>", "<r>" + strings.Repeat("<a/>", values) + "</r>"},
		"text":       {text},
		"binaryFile": {text},
		"avro":       {asAvro(t, row{Text: text}), asAvro(t, row{Numbers: make([]int32, values)})},
		"parquet":    {columns.String()},
	} {
		kind, err := Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, file := range files {
			var asked int64
			in := formattest.File(file)
			in.Room = func(bytes int64) { asked = max(asked, bytes) }
			got := formattest.Read(t, formattest.New(t, kind.New, map[string]string{"row-tag": "r"}), in)
			if got.Err != nil || len(got.Records) != 1 || asked < size || asked > 4*size {
				t.Errorf("%s %d: asked for %d bytes, and read %d records, with error %v", name, i, asked, len(got.Records), got.Err)
			}
		}
	}
}
