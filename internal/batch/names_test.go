package batch

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/silt/silt/internal/testkit/jsongen"
)

// mapRecords rewrites every record of some files.
func mapRecords(files [][]string, change func(record string) string) [][]string {
	changed := make([][]string, len(files))
	for i, records := range files {
		for _, record := range records {
			changed[i] = append(changed[i], change(record))
		}
	}
	return changed
}

func encode(t tester, v decoded) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(text)
}

// without drops the members of a name, in any case and at any depth.
func without(v decoded, name string) decoded {
	switch v := v.(type) {
	case map[string]decoded:
		maps.DeleteFunc(v, func(key string, _ decoded) bool { return strings.EqualFold(key, name) })
		for _, member := range v {
			without(member, name)
		}
	case []decoded:
		for _, item := range v {
			without(item, name)
		}
	}
	return v
}

func sameTables(t *rapid.T, got, want *rig) {
	same(t, "schema", got.schema().DDL(), want.schema().DDL())
	if !reflect.DeepEqual(got.rows(), want.rows()) {
		t.Fatalf("rows:\n%s\nwant:\n%s", lines(got.rows()...), lines(want.rows()...))
	}
}

func TestExcludedFieldsMightNeverHaveBeenSent(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		files, flags := drawFiles(t, 4), drawFlags(t)
		sent := mapRecords(files, func(record string) string { return encode(t, decodeJSON(t, record)) })
		unsent := mapRecords(files, func(record string) string { return encode(t, without(decodeJSON(t, record), "a")) })
		sameTables(t, loadInBatches(t, append(flags, "exclude-columns=**.a"), sent, 2), loadInBatches(t, flags, unsent, 2))
	})
}

func TestParsedTextLoadsAsNestedValuesDo(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		files := drawFiles(t, 4)
		flags := []string{
			"infer-column-types=true",
			"schema-evolution-mode=" + rapid.SampledFrom([]string{"addNewColumns", "rescue"}).Draw(t, "mode"),
			"exclude-columns=" + rapid.SampledFrom([]string{"", "body.a", "**.b"}).Draw(t, "excluded"),
			"sample-files=" + rapid.SampledFrom([]string{"1", "9"}).Draw(t, "sample"),
		}
		nested := mapRecords(files, func(record string) string { return `{"n":1,"body":` + record + "}" })
		text := mapRecords(files, func(record string) string { return `{"n":1,"body":` + encode(t, record) + "}" })
		sameTables(t, loadInBatches(t, append(flags, "parse-json=body"), text, 2), loadInBatches(t, flags, nested, 2))
	})
}
