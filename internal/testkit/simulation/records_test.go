package simulation

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// record has a row's values by their dotted paths. Digits stand for a number, and anything else for a string.
type record map[string]string

// nest is the one struct that records have, in the formats that can hold one.
const nest = "meta"

func isNumber(value string) bool { return value != "" && value[0] >= '0' && value[0] <= '9' }

func extraName(random *rand.Rand) string { return fmt.Sprint("extra", random.IntN(4)) }

// invent makes the records of one file, which all have the same fields. Some files bring an extra, whose type
// they disagree on, and some a tip or a gift, which retypes give a column. No two fields have the same value.
func (w *world) invent(random *rand.Rand, idPrefix string) (records []record) {
	format := w.options.Format.Name
	extra, extraKind := extraName(random), pick(random, "", "", "", "7", "7", "text")
	if format != "csv" && random.IntN(3) == 0 {
		extra = nest + "." + extra
	}
	tip, amounts := pick(random, "", "", "tip0", "tip1", "tip2", "tip3", "gift"), []string{"1", "2", "3", "4", "5", "n/a"}
	if format == "parquet" {
		// A column of a Parquet file has one type.
		amounts = []string{pick(random, amounts...)}
	}
	for row := range pick(random, 1, 1, 2, 3, 6) {
		r := record{"id": fmt.Sprint(idPrefix, row), "amount": pick(random, amounts...), "shop": pick(random, "x", "y")}
		if format != "csv" {
			r[nest+".kind"] = "plain"
		}
		if extraKind != "" {
			r[extra] = fmt.Sprint(extraKind, random.IntN(1000))
		}
		if tip != "" {
			r[tip] = fmt.Sprint(10_000 + random.IntN(1000))
		}
		records = append(records, r)
	}
	return records
}

// encode writes records in the world's format.
func (w *world) encode(random *rand.Rand, records []record) []byte {
	paths := slices.Sorted(maps.Keys(records[0]))
	var out bytes.Buffer
	switch w.options.Format.Name {
	case "json":
		// A line that opens the nested object looks like the start of a record, so a cut made there is a bad one.
		gap := pick(random, "", "", "\n")
		for _, r := range records {
			out.WriteString(spoil("{"+r.spell(paths, ",", func(name, value string, nested bool) string {
				if nested {
					return fmt.Sprintf("%q:%s{%s}", name, gap, value)
				} else if !isNumber(value) {
					value = strconv.Quote(value)
				}
				return fmt.Sprintf("%q:%s", name, value)
			})+"}\n", r))
		}
	case "csv":
		fmt.Fprintln(&out, strings.Join(paths, ","))
		for _, r := range records {
			fmt.Fprintln(&out, r.spell(paths, ",", func(_, value string, _ bool) string { return value }))
		}
	case "xml":
		element := func(name, value string, _ bool) string { return fmt.Sprintf("<%s>%s</%[1]s>", name, value) }
		out.WriteString("<rows>\n")
		for _, r := range records {
			fmt.Fprintln(&out, element("row", r.spell(paths, "", element), true))
		}
		out.WriteString("</rows>\n")
	case "parquet":
		w.writeParquet(&out, paths, records)
	}
	return out.Bytes()
}

// spell joins a record's members, with the nested ones last and inside one of their own.
func (r record) spell(paths []string, separator string, member func(name, value string, nested bool) string) string {
	var outer, inner []string
	for _, path := range paths {
		if name, nested := strings.CutPrefix(path, nest+"."); nested {
			inner = append(inner, member(name, r[path], false))
		} else {
			outer = append(outer, member(path, r[path], false))
		}
	}
	if inner != nil {
		outer = append(outer, member(nest, strings.Join(inner, separator), true))
	}
	return strings.Join(outer, separator)
}

// writeParquet makes row groups of two rows. The paths are sorted, as parquet-go sorts columns.
func (w *world) writeParquet(out *bytes.Buffer, paths []string, records []record) {
	inner := parquet.Group{}
	root := parquet.Group{nest: inner}
	for _, path := range paths {
		node := parquet.String()
		if isNumber(records[0][path]) {
			node = parquet.Int(64)
		}
		if name, nested := strings.CutPrefix(path, nest+"."); nested {
			inner[name] = node
		} else {
			root[path] = node
		}
	}
	writer := parquet.NewWriter(out, parquet.NewSchema("row", root), parquet.MaxRowsPerRowGroup(2), smallBuffers)
	for _, r := range records {
		var row parquet.Row
		for i, path := range paths {
			value := parquet.ValueOf(r[path])
			if n, err := strconv.ParseInt(r[path], 10, 64); err == nil {
				value = parquet.ValueOf(n)
			}
			row = append(row, value.Level(0, 0, i))
		}
		_, _ = writer.WriteRows([]parquet.Row{row}) // Close reports it
	}
	if err := writer.Close(); err != nil {
		w.failf("writing a source file: %v", err)
	}
}

var smallBuffers = &parquet.WriterConfig{PageBufferSize: 1024, WriteBufferSize: 1024}

// zipper is shared because making one costs more than the rest of an upload. The truth's lock guards it.
var zipper, _ = gzip.NewWriterLevel(nil, gzip.NoCompression)

// damage makes a file end too soon. A text file's records can all be read before that shows.
func (w *world) damage(body []byte) []byte {
	if w.options.Format.Name != "parquet" {
		var out bytes.Buffer
		zipper.Reset(&out)
		_, _ = zipper.Write(body)
		zipper.Close()
		body = out.Bytes()
	}
	return body[:len(body)-4]
}
