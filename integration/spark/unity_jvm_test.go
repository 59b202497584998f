//go:build jvm

package spark

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

// Unity's connector for Spark is not among the tools, so its Python SDK looks the name up.
func TestSparkReadsATableThatUnityFindsByName(t *testing.T) {
	const name = "unity.default.orders"
	unity, s := standin.Start(t, standin.StartUnity), newSite(t)
	silt := func(args ...string) {
		harness.Silt(append(args, "--catalog", unity.Catalog())...).With("SILT_CATALOG_TOKEN=" + standin.UnityToken).OK(t)
	}
	s.ok(os.WriteFile(filepath.Join(s.source, "a.json"), []byte(`{"id":1}`), 0o644))
	silt("load", s.source, name, "--infer-column-types", "--table-location", s.table)
	s.ok(os.WriteFile(filepath.Join(s.source, "b.json"), []byte(`{"id":"two","who":"Bo"}`), 0o644))
	silt("load", s.source, name, "--infer-column-types")
	silt("retype", name, "id STRING")

	var found struct {
		Rows         []oracle.Row
		Listed, Read []string
	}
	oracle.Python(t, standin.UnitySDK+`
table = call(uc.TablesApi, "get_table", args[2])
frame = spark().read.format(table.data_source_format.value.lower()).load(table.storage_location)
result = {
    "Rows": [row.asDict() for row in frame.select("id", "who").collect()],
    "Listed": [c.name + " " + c.type_text for c in table.columns], "Read": [" ".join(column) for column in frame.dtypes],
}`, []string{unity.URL, standin.UnityToken, name}, &found)
	if got := oracle.Sorted(found.Rows); !slices.Equal(got, []string{`{"id":"1","who":null}`, `{"id":"two","who":"Bo"}`}) {
		t.Errorf("Spark reads %q", got)
	}
	if !slices.Equal(found.Listed, found.Read) {
		t.Errorf("Unity lists %q, and Spark reads %q", found.Listed, found.Read)
	}
}
