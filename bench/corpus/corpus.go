// Package corpus generates the benchmark's input. The same shape and scale always give the same rows.
package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/testkit/oracle"
)

// Shape is a kind of input, and how much of it there is.
type Shape struct {
	Name        string
	Ext         string
	Files       int
	RowsPerFile int
	// RowTag, for XML, is the element of a row.
	RowTag string
	header string
	// columns is the SELECT list by which DuckDB makes a Parquet file of the text.
	columns string
	// record appends the nth line of the corpus.
	record func(line []byte, r random, n int) []byte
	// convert, if set, writes a file of another format that holds the text.
	convert func(w io.Writer, text []byte) error
	// pack, if set, writes the whole file in its own way.
	pack func(w io.Writer, s Shape) error
	// query, if set, is how DuckDB makes a Parquet file with no text between, from the numbers n of its rows in the table numbers.
	query string
	// maker, if set, names the function of foreign.py that writes all the files.
	maker string
}

// The shapes, at 300 to 500 MB of text each unless they say otherwise.
var (
	// Events is flat NDJSON: identifiers, a timestamp, enumerations, numbers and URLs.
	Events = Shape{Name: "events", Ext: ".json", Files: 60, RowsPerFile: 28_000, record: event}
	// Nested is gzip NDJSON with structs three deep and arrays of structs.
	Nested = Shape{Name: "nested", Ext: ".json.gz", Files: 60, RowsPerFile: 12_000, record: order}
	// Trips is CSV with two timestamps and some quoting.
	Trips = Shape{Name: "trips", Ext: ".csv", Files: 40, RowsPerFile: 70_000, header: tripHeader, record: trip}
	// Tiny is 20,000 files of five events.
	Tiny = Events.Sized("tiny", 20_000, 5)
	// Parquet is Events as DuckDB writes it.
	Parquet = Shape{Name: "parquet", Ext: ".parquet", Files: 60, RowsPerFile: 28_000, record: event,
		columns: "* REPLACE (event_id::VARCHAR AS event_id, ts::TIMESTAMPTZ AS ts)"}
	// Logs is NDJSON that is mostly prose, spaced and escaped as Python writes it.
	Logs = Shape{Name: "logs", Ext: ".json", Files: 40, RowsPerFile: 28_000, record: logLine}
	// Measures is CSV that is mostly doubles of full precision.
	Measures = Shape{Name: "measures", Ext: ".csv", Files: 40, RowsPerFile: 28_000, header: measureHeader, record: measures}
	// ParquetMeasures is Measures as DuckDB writes it: 130 MB that no codec shrinks.
	ParquetMeasures = Shape{Name: "parquet-measures", Ext: ".parquet", Files: 40, RowsPerFile: 28_000, header: measureHeader, record: measures, columns: "*"}
	// ParquetWide is 900 MB of Parquet with 114 columns, nearly all doubles, in row groups of 110 MB.
	ParquetWide = Shape{Name: "parquet-wide", Ext: ".parquet", Files: 4, RowsPerFile: 245_000, header: measureHeader, record: measures, columns: widened(7)}
	// Misfit is Events with every duration_ms in quotes.
	Misfit = Shape{Name: "misfit", Ext: ".json", Files: 60, RowsPerFile: 28_000, record: misfitEvent}
	// Shuffled is Events with each line's keys in random order.
	Shuffled = Shape{Name: "shuffled", Ext: ".json", Files: 60, RowsPerFile: 28_000, record: shuffledEvent}
	// Sparse is 85 MB of NDJSON with 500 columns, of which a line has about twenty.
	Sparse = Shape{Name: "sparse", Ext: ".json", Files: 20, RowsPerFile: 10_000, record: reading}
)

// widened selects a row of Measures, and so many scaled copies of its doubles.
func widened(copies int) string {
	list := "*"
	for n := range copies {
		list += fmt.Sprintf(`, COLUMNS('^m[0-9]+') * %d.1 AS "\0_%d"`, n, n)
	}
	return list
}

// Sized returns the shape under another name, with other counts.
func (s Shape) Sized(name string, files, rowsPerFile int) Shape {
	s.Name, s.Files, s.RowsPerFile = name, files, rowsPerFile
	return s
}

// Scaled multiplies the larger of the shape's two counts.
func (s Shape) Scaled(factor float64) Shape {
	if factor == 1 {
		return s
	}
	s.Name = fmt.Sprintf("%s-x%g", s.Name, factor)
	count := &s.RowsPerFile
	if s.Files > s.RowsPerFile {
		count = &s.Files
	}
	*count = int(math.Ceil(float64(*count) * factor))
	return s
}

// Rows returns the number of rows in all the files.
func (s Shape) Rows() int64 { return int64(s.Files) * int64(s.RowsPerFile) }

// Ensure returns the shape's folder under cache, and generates it if it is not there.
func (s Shape) Ensure(cache string) (string, error) {
	dir := filepath.Join(cache, s.Name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, "."+s.Name)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)

	if err := s.writeFiles(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

func (s Shape) writeFiles(dir string) error {
	if s.maker != "" {
		return s.writeForeign(dir)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range s.Files {
		group.Go(func() error { return s.writeFile(filepath.Join(dir, fmt.Sprintf("part-%05d%s", i, s.Ext)), i) })
	}
	return group.Wait()
}

func (s Shape) writeFile(path string, index int) error {
	if s.query != "" {
		return s.writeQuery(path, index)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, ".gz") {
		packed := gzip.NewWriter(file)
		err = errors.Join(s.writeLines(packed, index), packed.Close())
	} else if s.pack != nil {
		err = s.pack(file, s)
	} else if s.convert != nil {
		var text bytes.Buffer
		if err = s.writeLines(&text, index); err == nil {
			err = s.convert(file, text.Bytes())
		}
	} else {
		err = s.writeLines(file, index)
	}
	if err = errors.Join(err, file.Close()); err != nil || s.columns == "" {
		return err
	}
	reader := "read_json"
	if s.header != "" {
		reader = "read_csv"
	}
	return oracle.Run(`
query, path = args
rows = duck().execute(query, [path]).to_arrow_table()
duck().from_arrow(rows).write_parquet(path, compression="snappy")`, []string{fmt.Sprintf("SELECT %s FROM %s(?)", s.columns, reader), path}, nil)
}

func (s Shape) writeQuery(path string, index int) error {
	numbers := fmt.Sprintf("WITH numbers AS (FROM range(%d, %d) r(n)) ", index*s.RowsPerFile, (index+1)*s.RowsPerFile)
	return oracle.Run(`duck().sql(args[0]).write_parquet(args[1], compression="snappy")`, []string{numbers + s.query, path}, nil)
}

func (s Shape) writeLines(w io.Writer, index int) error {
	r := random{rand.New(rand.NewPCG(1, uint64(index)))}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(s.header) // Flush reports any error.
	for i := range s.RowsPerFile {
		_, _ = out.Write(append(s.record(out.AvailableBuffer(), r, index*s.RowsPerFile+i), '\n'))
	}
	return out.Flush()
}
