package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/parquet"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/internal/testkit/tools"
)

func newFormat(t testing.TB, flags map[string]string) format.Format {
	t.Helper()
	o, err := options.Parse(flags)
	if err != nil {
		t.Fatal(err)
	}
	f, err := parquet.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func inputOf(data []byte) format.Input {
	return format.Input{Size: int64(len(data)), At: bytes.NewReader(data)}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// records reads a file the general way, as JSON.
func records(f format.Format, in format.Input) ([]string, error) {
	r, err := f.Open(in)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var rows []string
	for {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, string(record.AppendJSON(nil)))
	}
}

func TestPublicFilesGiveWhatPyArrowReads(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(tools.PublicTestdata(t, "parquet"), "*.parquet"))
	if len(paths) == 0 {
		t.Fatal("there are no files")
	}
	f := newFormat(t, nil)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			rows, err := records(f, inputOf(readFile(t, path)))
			if err != nil {
				t.Fatal(err)
			}
			// Two files have years past 9999, which Python can't hold.
			switch filepath.Base(path) {
			case "int96_from_spark.parquet":
				want := []string{
					`{"a":"2024-01-01T20:34:56.123456Z"}`, `{"a":"2024-01-01T01:00:00Z"}`, `{"a":"9999-12-31T03:00:00Z"}`,
					`{"a":"2024-12-30T23:00:00Z"}`, `{"a":null}`, `{"a":"290000-12-30T23:00:00Z"}`,
				}
				if !slices.Equal(rows, want) {
					t.Errorf("got %q", rows)
				}
			case "nested_structs.rust.parquet":
				rows[0] = regexp.MustCompile(`"ul_observation_date":\{"min":"52951-07-27T10:00:00Z"[^}]*\},`).ReplaceAllString(rows[0], "")
				columntest.Expect(t, rows, path, columntest.PyArrow+".drop_columns('ul_observation_date')")
			default:
				columntest.Expect(t, rows, path, columntest.PyArrow)
			}
		})
	}
}
