package batch

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/testkit/jsongen"
)

// drawFiles gives each record an id, so that its row can be found.
func drawFiles(t *rapid.T, most int) (files [][]string) {
	id := 0
	for range rapid.IntRange(1, most).Draw(t, "files") {
		var records []string
		for range rapid.IntRange(1, 3).Draw(t, "records") {
			rest := strings.TrimSpace(jsongen.Record(t, false)[1:])
			if rest != "}" {
				rest = "," + rest
			}
			records = append(records, fmt.Sprintf(`{"id":%d%s`, id, rest))
			id++
		}
		files = append(files, records)
	}
	return files
}

func drawFlags(t *rapid.T) []string {
	flags := []string{"infer-column-types=" + fmt.Sprint(rapid.Bool().Draw(t, "infer"))}
	mode := rapid.SampledFrom([]string{"addNewColumns", "addNewColumnsWithTypeWidening", "rescue", "none", "pinned"}).Draw(t, "mode")
	if mode == "pinned" {
		return []string{"schema=id BIGINT, " + jsongen.Columns(t, 1), "rescued-data-column=_rescued_data"}
	}
	return append(flags, "schema-evolution-mode="+mode, "schema-hints="+jsongen.Columns(t, 0),
		"sample-files="+fmt.Sprint(rapid.IntRange(1, 5).Draw(t, "sample")))
}

func loadInBatches(t *rapid.T, flags []string, files [][]string, size int) *rig {
	r := newRig(t, flags...)
	for i, records := range files {
		r.put(fmt.Sprintf("%03d.json", i), lines(records...))
	}
	if rapid.Bool().Draw(t, "spill") {
		r.tune = func(b *memory.Pool) { b.BufferBytes, b.PageBytes, b.DecoderOutput = 1, 1, 1 }
	}
	for batch := range slices.Chunk(r.files, size) {
		r.load(batch...)
	}
	return r
}

// decoded is whatever encoding/json makes of a text.
type decoded = any

func decodeJSON(t tester, text string) (v decoded) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

// holds reports whether a stored value and what was rescued in its place give back the source's.
func holds(t tester, source, stored, rescued decoded) bool {
	if source == nil {
		return stored == nil && rescued == nil
	}
	if reflect.DeepEqual(source, rescued) {
		return true
	}
	object, isObject := source.(map[string]decoded)
	if columns, isStruct := stored.(map[string]decoded); isObject && isStruct {
		rest, _ := rescued.(map[string]decoded)
		for name := range object {
			if !holds(t, object[name], columns[name], rest[name]) {
				return false
			}
		}
		for name, v := range columns {
			if v != nil && object[name] == nil {
				return false
			}
		}
		return true
	}
	if rescued != nil {
		return false
	}
	switch stored := stored.(type) {
	case string:
		if text, isText := source.(string); isText {
			return text == stored
		}
		return reflect.DeepEqual(source, decodeJSON(t, stored))
	case json.Number:
		a, _ := new(big.Rat).SetString(string(stored))
		b, isNumber := new(big.Rat).SetString(fmt.Sprint(source))
		return isNumber && a.Cmp(b) == 0
	case []decoded:
		items, isArray := source.([]decoded)
		return isArray && slices.EqualFunc(items, stored, func(a, b decoded) bool { return holds(t, a, b, nil) })
	}
	return source == stored
}

func TestRowAndRescuedDataGiveBackEveryValue(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		files := drawFiles(t, 8)
		r := loadInBatches(t, drawFlags(t), files, rapid.IntRange(1, 8).Draw(t, "batch"))
		records, rows := slices.Concat(files...), map[string]string{}
		for _, row := range r.rows() {
			rows[fmt.Sprint(decodeJSON(t, row).(map[string]decoded)["id"])] = row
		}
		same(t, "rows", len(r.rows()), len(records))
		for id, record := range records {
			row := decodeJSON(t, rows[fmt.Sprint(id)]).(map[string]decoded)
			var rescued decoded
			if text, ok := row["_rescued_data"].(string); ok {
				rescued = decodeJSON(t, text)
			}
			delete(row, "_rescued_data")
			if !holds(t, decodeJSON(t, record), row, rescued) {
				t.Fatalf("the record\n%s\nbecame\n%s\nunder %s", record, rows[fmt.Sprint(id)], r.schema().DDL())
			}
		}
	})
}

func TestRowsDoNotDependOnBatchSizeOrRestarts(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		files, flags := drawFiles(t, 8), drawFlags(t)
		one, many := loadInBatches(t, flags, files, len(files)), loadInBatches(t, flags, files, rapid.IntRange(1, 3).Draw(t, "batch"))
		same(t, "schema", many.schema().DDL(), one.schema().DDL())
		same(t, "rows", lines(many.rows()...), lines(one.rows()...))
	})
}

// One file of under headRows rows is seen whole before any guess, so it gives the schema that reading everything first would.
func TestGuessingInfersWhatAFullReadingWould(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		files := drawFiles(t, 6)
		dull := slices.Repeat(files[:1], peekFiles)
		flags := []string{"infer-column-types=true", "infer-timestamp=" + fmt.Sprint(rapid.Bool().Draw(t, "timestamps"))}
		guessed := loadInBatches(t, flags, slices.Concat(dull, files), rapid.SampledFrom([]int{7, 100}).Draw(t, "batch"))
		whole := loadInBatches(t, flags, [][]string{slices.Concat(files...)}, 1)
		same(t, "schema", guessed.history()[0].Data.DDL(), whole.history()[0].Data.DDL())
		same(t, "data files left", len(guessed.keys(guessed.config.Data)), len(guessed.adds))
	})
}
