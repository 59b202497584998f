// Package formats lists the file formats, and picks one by name or by the files' extension.
package formats

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/avro"
	"github.com/silt/silt/internal/format/csv"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/format/parquet"
	"github.com/silt/silt/internal/format/text"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/options"
)

// Kind is one value of --format.
type Kind struct {
	Name string
	// New returns a Format for one goroutine. Its error is about the options.
	New    func(options.Options) (format.Format, error)
	Traits format.Traits
}

var kinds = []Kind{
	{Name: "json", New: json.New},
	{Name: "csv", New: csv.New, Traits: format.Traits{FoldNames: true}},
	{Name: "xml", New: xml.New, Traits: format.Traits{Markup: true}},
	{Name: "parquet", New: parquet.New, Traits: format.Traits{Typed: true}},
	{Name: "avro", New: avro.New, Traits: format.Traits{Typed: true}},
	{Name: "text", New: text.New, Traits: format.Traits{Typed: true}},
	{Name: "binaryFile", New: text.NewBinary, Traits: format.Traits{Typed: true}},
}

var extensions = map[string]string{
	".json": "json", ".jsonl": "json", ".ndjson": "json", ".ldjson": "json", ".geojson": "json",
	".csv": "csv", ".tsv": "csv", ".psv": "csv", ".tab": "csv",
	".xml":     "xml",
	".parquet": "parquet", ".parq": "parquet", ".pq": "parquet",
	".avro": "avro",
	".txt":  "text", ".text": "text", ".log": "text",
}

var compressionSuffixes = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".bzip2", ".snappy", ".sz"}

// Lookup finds a format by its name, in any case.
func Lookup(name string) (Kind, error) {
	for _, k := range kinds {
		if strings.EqualFold(k.Name, name) {
			return k, nil
		}
	}
	return Kind{}, fmt.Errorf("unknown format %q: --format takes %s", name, names())
}

func names() string {
	all := make([]string, len(kinds))
	for i, k := range kinds {
		all[i] = k.Name
	}
	return strings.Join(all, ", ")
}

// Detect names the format of files by their extensions. It returns no name for no files.
func Detect(keys []string) (string, error) {
	const unknown = "unknown"
	examples := map[string]string{}
	name := ""
	for _, key := range keys {
		if name = extensions[extension(key)]; name == "" {
			name = unknown
		}
		if _, seen := examples[name]; !seen {
			examples[name] = key
		}
	}
	if len(examples) > 1 {
		var found []string
		for _, name := range slices.Sorted(maps.Keys(examples)) {
			found = append(found, fmt.Sprintf("%s (%s)", name, examples[name]))
		}
		return "", fmt.Errorf("the files are of mixed formats: %s; choose the files with --path-glob-filter, or read them all one way with --format",
			strings.Join(found, ", "))
	}
	if name == unknown {
		return "", fmt.Errorf("the name %s does not tell its format: give --format, which takes %s", examples[name], names())
	}
	return name, nil
}

func extension(key string) string {
	key = strings.ToLower(key)
	for slices.Contains(compressionSuffixes, path.Ext(key)) {
		key = strings.TrimSuffix(key, path.Ext(key))
	}
	return path.Ext(key)
}
