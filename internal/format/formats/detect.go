package formats

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

var extensions = map[string]string{
	".json": "json", ".jsonl": "json", ".ndjson": "json", ".ldjson": "json", ".geojson": "json",
	".csv": "csv", ".tsv": "csv", ".psv": "csv", ".tab": "csv",
	".xml":     "xml",
	".parquet": "parquet", ".parq": "parquet", ".pq": "parquet",
	".xlsx": Excel, ".xlsm": Excel,
	// These are not read, and the format says so best.
	".xls": Excel, ".xlsb": Excel, ".ods": Excel,
	".avro": "avro",
	".txt":  "text", ".text": "text", ".log": "text",
}

var compressionSuffixes = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".bzip2", ".snappy", ".sz", ".xz", ".lz4", ".zlib", ".zz", ".deflate"}

var (
	litterNames      = []string{"readme", "license", "thumbs.db", "desktop.ini"}
	litterExtensions = []string{
		".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".bak", ".lock", ".md", ".md5", ".sha1", ".sha256", ".crc", ".done",
	}
)

// isLitter knows the names of what people and programs leave beside data: notes, checksums and unfinished uploads.
func isLitter(key string) bool {
	name := strings.ToLower(path.Base(key))
	return slices.Contains(litterNames, strings.TrimSuffix(name, ".txt")) || slices.Contains(litterExtensions, path.Ext(name)) ||
		strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~")
}

const unknown = "unknown"

// Named returns the format that a file's name stands for, or nothing.
func Named(key string) string {
	if isLitter(key) {
		return ""
	}
	return extensions[extension(key)]
}

// Detect names the format of a source by the names of its first files, or nothing if they are all litter, or archives whose names don't tell.
// A note or a workbook beside the data has no say: a.json with notes.txt is json. Two formats of data, or more notes than data, are an error.
func Detect(keys []string) (string, error) {
	examples, counts, voters := map[string]string{}, map[string]int{}, 0
	for _, key := range keys {
		if isLitter(key) || IsArchive(key) && Named(key) == "" {
			continue
		}
		name := cmp.Or(Named(key), unknown)
		examples[name], counts[name], voters = cmp.Or(examples[name], key), counts[name]+1, voters+1
	}
	all := slices.Sorted(maps.Keys(examples))
	data := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == unknown || name == "text" || name == Excel })
	if len(data) == 0 && counts[Excel] >= counts["text"] {
		data = []string{Excel}
	} else if len(data) == 0 {
		data = []string{"text"}
	}
	switch {
	case voters == 0:
		return "", nil
	case len(data) == 1 && 2*counts[data[0]] >= voters:
		return data[0], nil
	case len(all) == 1:
		return "", fmt.Errorf("the name %s does not tell its format: give --format, which takes %s", examples[unknown], names())
	}
	for i, name := range all {
		all[i] = fmt.Sprintf("%s (%s)", name, examples[name])
	}
	return "", fmt.Errorf("the files are of mixed formats: %s; choose the files with --path-glob-filter, or read them all one way with --format",
		strings.Join(all, ", "))
}

// extension looks beneath the suffixes of compression and of archives: that of a.csv.tar.gz is .csv.
func extension(key string) string {
	key = uncompressed(key)
	if suffix := path.Ext(key); slices.Contains(archiveSuffixes, suffix) {
		key = uncompressed(strings.TrimSuffix(key, suffix))
	}
	return path.Ext(key)
}

// uncompressed is a name in lower case, less its compression suffixes.
func uncompressed(key string) string {
	key = strings.ToLower(key)
	for slices.Contains(compressionSuffixes, path.Ext(key)) {
		key = strings.TrimSuffix(key, path.Ext(key))
	}
	return key
}
