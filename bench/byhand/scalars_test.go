package byhand

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
)

// scalars stores seeded texts in a column of an 8-byte type, by Silt's rules and by a library's parser. The columns must be equal.
func scalars(b *testing.B, columnType string, flags map[string]string, spell func(*rand.Rand) string, parse func(string) uint64) {
	random, texts, cells := rand.New(rand.NewPCG(1, 2)), make([]string, rows), make([][]byte, rows)
	for i := range texts {
		texts[i] = spell(random)
		// A cell lies in its reader's buffer, which goes on past its end.
		cells[i] = append(make([]byte, 0, 64), texts[i]...)
	}
	ours := newBatch("c "+columnType, flags).Root.Leaves[0]
	theirs := ours.Blank()
	side(b, "silt", rows, func() int {
		ours.Reset()
		for _, cell := range cells {
			if ours.Append(value.Text, cell, 0, 0) != column.Exact {
				panic(string(cell))
			}
		}
		return ours.Count()
	})
	side(b, "stdlib", rows, func() int {
		theirs.Reset()
		for _, text := range texts {
			theirs.Data = binary.LittleEndian.AppendUint64(theirs.Data, parse(text))
			theirs.AppendLevel(1, 0)
		}
		return theirs.Count()
	})
	if ours.Count() == theirs.Count() && string(ours.Data) != string(theirs.Data) {
		b.Fatal("the values differ")
	}
}

func BenchmarkInteger(b *testing.B) {
	scalars(b, "BIGINT", nil, func(r *rand.Rand) string { return strconv.Itoa(r.IntN(1e9)) },
		func(text string) uint64 { return uint64(must(strconv.ParseInt(text, 10, 64))) })
}

func doubles(b *testing.B, places int) {
	scalars(b, "DOUBLE", nil, func(r *rand.Rand) string { return strconv.FormatFloat(r.Float64()*1000, 'f', places, 64) },
		func(text string) uint64 { return math.Float64bits(must(strconv.ParseFloat(text, 64))) })
}

func BenchmarkShortDouble(b *testing.B) { doubles(b, 2) }

func BenchmarkLongDouble(b *testing.B) { doubles(b, -1) }

func timestamps(b *testing.B, layout string, flags map[string]string) {
	scalars(b, "TIMESTAMP", flags, func(r *rand.Rand) string { return time.UnixMilli(r.Int64N(2e12)).UTC().Format(layout) },
		func(text string) uint64 { return uint64(must(time.Parse(layout, text)).UnixMicro()) })
}

// RFC 3339 is the one layout for which time.Parse has a short cut.
func BenchmarkRFC3339(b *testing.B) { timestamps(b, time.RFC3339Nano, nil) }

func BenchmarkDateTime(b *testing.B) { timestamps(b, time.DateTime, nil) }

func BenchmarkDatePattern(b *testing.B) {
	timestamps(b, "02/01/2006 15:04:05", map[string]string{"timestamp-format": "dd/MM/yyyy HH:mm:ss"})
}

// Rescued values are quoted so. Both sides write to memory that they reuse.
func BenchmarkQuote(b *testing.B) {
	var texts []string
	var cells [][]byte
	for _, e := range events(b) {
		texts, cells = append(texts, e.URL), append(cells, []byte(e.URL))
	}
	var out bytes.Buffer
	side(b, "silt", rows, func() int {
		out.Reset()
		for _, cell := range cells {
			out.Write(value.AppendQuoted(out.AvailableBuffer(), cell))
		}
		return bytes.Count(out.Bytes(), []byte(`"`)) / 2
	})
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	side(b, "stdlib", rows, func() int {
		out.Reset()
		for i := range texts {
			check(encoder.Encode(&texts[i]))
		}
		return bytes.Count(out.Bytes(), []byte(`"`)) / 2
	})
}

func BenchmarkCompact(b *testing.B) {
	file := generate(b, corpus.Logs)
	var out bytes.Buffer
	compact := func(each func(line []byte)) int {
		out.Reset()
		for line := range bytes.Lines(file) {
			each(line)
		}
		return out.Len()
	}
	standard := func() int { return compact(func(line []byte) { check(json.Compact(&out, line)) }) }
	size := standard()
	side(b, "silt", size, func() int {
		return compact(func(line []byte) { out.Write(value.AppendCompact(out.AvailableBuffer(), line)) })
	})
	side(b, "stdlib", size, standard)
}
