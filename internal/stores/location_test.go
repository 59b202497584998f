package stores

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/storage"
)

func TestParseLocation(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "acct")
	const lake = "abfss://c@acct.dfs.core.windows.net/"
	for _, c := range []struct{ raw, url, glob, shown string }{
		{"s3://b", "s3://b/", "", "s3://b/"},
		{"S3A://b/in/", "s3://b/in/", "", "s3://b/in"},
		{"s3://b/t=10%3A00/a b#1", "s3://b/t=10%3A00/a b#1/", "", "s3://b/t=10%3A00/a b#1"},
		{"gs://b/in/d=*/x.{json,csv}", "gs://b/in/", "d=*/x.{json,csv}", "gs://b/in/d=*/x.{json,csv}"},
		{"s3://b/part-??.json", "s3://b/", "part-??.json", "s3://b/part-??.json"},
		{"s3://b/in/a?/day=1/x??region=eu-north-1", "s3://b/in/", "a?/day=1/x?", "s3://b/in/a?/day=1/x??region=eu-north-1"},
		{"s3://b?endpoint=http://me:hush@minio:9000", "s3://b/", "", "s3://b/?endpoint=http%3A%2F%2Fminio%3A9000"},
		{"abfss://c@Acct.dfs.core.windows.net/in?sv=2024&sig=hush", lake + "in/", "", lake + "in"},
		{"wasbs://c@acct.blob.core.windows.net/in/*", lake + "in/", "*", lake + "in/*"},
		{"azblob://c/in", lake + "in/", "", lake + "in"},
	} {
		l, err := ParseLocation(c.raw)
		if err != nil || l.URL() != c.url || l.Glob != c.glob || l.String() != c.shown {
			t.Errorf("%s: folder %s, glob %q, shown as %s, %v", c.raw, l.URL(), l.Glob, l, err)
		}
		if again, err := ParseLocation(l.String()); err != nil || again.String() != c.shown {
			t.Errorf("%s reads back as %s, %v", l, again, err)
		}
	}
}

func TestBadLocationsAreExplained(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	for raw, want := range map[string]string{
		"":                    "empty",
		"dbfs://x/y":          "not a kind of store",
		"s3:///in":            "one bucket",
		"s3://b*/in":          "one bucket",
		"s3://key:hush@b/in":  "credentials come from the environment",
		"s3://key:hush/x@b/i": "credentials come from the environment",
		"s3:/b/in":            "s3://",
		"abfss://c/in":        "CONTAINER@ACCOUNT",
		"azblob://c":          "storage_account",
		"file://in/a":         "not absolute",
	} {
		if _, err := ParseLocation(raw); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v, want %q in the error", raw, err, want)
		}
	}
}

func TestLocalFolderHasOneURL(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.Mkdir("logs [old]", 0o777))
	must(t, os.Symlink("logs [old]", "link"))
	want := NewLocal("logs [old]").URL("")
	for raw, glob := range map[string]string{
		"logs [old]": "", "./logs [old]/": "", "link": "", "link/*/a?.json": "*/a?.json",
		"file://" + filepath.ToSlash(dir) + "/logs%20%5Bold%5D": "", strings.TrimSuffix(want, "/"): "",
	} {
		if l, err := ParseLocation(raw); err != nil || l.URL() != want || l.Glob != glob {
			t.Errorf("%s: folder %s, glob %q, %v; want %s", raw, l.URL(), l.Glob, err, want)
		}
	}
	if l, _ := ParseLocation("link/new[1]"); l.Folder().URL() != want+"new[1]/" {
		t.Errorf("a table's folder is %s", l.Folder().URL())
	}
}

func TestSourceMayBeOneFile(t *testing.T) {
	bucket := NewMemory("b")
	for key, content := range map[string]string{"in": "", "in/a].json": "{}"} {
		must(t, Put(t.Context(), bucket, key, []byte(content)))
	}
	open := func(_ context.Context, l Location) (storage.Store, error) { return Sub(bucket, l.Path), nil }
	for raw, glob := range map[string]string{"s3://b/in/a].json": `a\].json`, "s3://b/in": ""} {
		l, _ := ParseLocation(raw)
		s, l, err := OpenSource(t.Context(), open, l)
		if must(t, err); s.URL("") != "mem://b/in/" || l.Glob != glob {
			t.Errorf("%s opens %s with the glob %q", raw, s.URL(""), l.Glob)
		}
	}
}
