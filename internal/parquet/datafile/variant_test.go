package datafile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

func TestWhatAFileHasForATablesVariant(t *testing.T) {
	const noKeys, isTrue, cut = "\x01\x00\x00", "\x04", "\x18\x01"
	for _, c := range []struct {
		name, inFile string
		// leaves has each leaf's one value. An empty one is null.
		leaves []string
		want   string
	}{
		{"whole", "VARIANT", []string{noKeys, isTrue}, `{"v":[true]}`},
		{"damaged", "VARIANT", []string{noKeys, cut}, "column v has a variant whose sizes and offsets do not fit"},
		{"not annotated", "STRUCT<value: BINARY, metadata: BINARY>", []string{isTrue, noKeys}, `{"v":[true]}`},
		{"not annotated and damaged", "STRUCT<value: BINARY, metadata: BINARY>", []string{cut, noKeys}, "a variant whose sizes and offsets do not fit"},
		{"half there", "STRUCT<value: BINARY, metadata: BINARY>", []string{"", noKeys}, "do not fit the table's schema"},
		{"shredded", "STRUCT<metadata: BINARY, value: BINARY, typed_value: STRING>", []string{noKeys, "", "x"}, "column v is a shredded VARIANT"},
	} {
		inFile := must(schema.ParseDDL("v ARRAY<" + c.inFile + ">"))
		rows := column.NewBatch(inFile, nil)
		for i, leaf := range rows.Root.Leaves {
			if c.leaves[i] == "" {
				leaf.AppendLevel(leaf.MaxDef-1, 0)
			} else {
				leaf.AppendStored([]byte(c.leaves[i]), 0)
			}
		}
		rows.Rows++
		store := stores.NewLocal(t.TempDir())
		file := write(t, datafile.Output{Store: store, Type: inFile, TargetSize: 1 << 20}, rows)[0]
		var got string
		for record, err := range datafile.NewReader(store, must(schema.ParseDDL("v ARRAY<VARIANT>")), table.Mapping{}).Records(t.Context(), file) {
			if got = fmt.Sprint(err); err == nil {
				got = string(record.AppendJSON(nil))
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
