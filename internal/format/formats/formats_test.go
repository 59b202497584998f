package formats

import (
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	for keys, want := range map[string]string{
		"a.json b/c.JSONL.gz d.ndjson.zst":       "json",
		"a.csv b.tsv.bz2":                        "csv",
		"part-0.snappy.parquet":                  "parquet",
		"":                                       "",
		"README.txt Thumbs.db x.json.tmp":        "",
		"README.txt Thumbs.db x.json.tmp a.json": "json",
		"a.csv notes.txt":                        "csv",
		"a.log v1.2/index":                       "text",
		"readme.json":                            "json",
		"a.csv.xz b.csv.zip c.zip d.tar.gz":      "csv",
		"a.zip b.tgz":                            "",
		"a.xlsx ~$a.xlsx notes.txt":              "excel",
		"a.csv layout.xlsx":                      "csv",
	} {
		if got, err := Detect(strings.Fields(keys)); got != want || err != nil {
			t.Errorf("%s: %q, %v", keys, got, err)
		}
	}
	for keys, want := range map[string]string{
		"a.json b.csv c.csv":             "csv (b.csv), json (a.json)",
		"a.json v1.2/part-0 v1.2/part-1": "unknown (v1.2/part-0)",
		"a.txt b.txt manifest.json":      "json (manifest.json), text (a.txt)",
		"a.gz":                           "give --format",
	} {
		if _, err := Detect(strings.Fields(keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q in it", keys, err, want)
		}
	}
}

func TestLookup(t *testing.T) {
	if kind, err := Lookup("binaryfile"); err != nil || kind.Name != "binaryFile" {
		t.Errorf("%v, %v", kind, err)
	}
	if _, err := Lookup("orc"); err == nil || !strings.Contains(err.Error(), "csv") {
		t.Errorf("error %v", err)
	}
}
