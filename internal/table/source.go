package table

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/options"
)

// Source is a place that has fed the pipeline, with the options under which its files are read.
type Source struct {
	// Location has its glob and parameters, and no secrets.
	Location string `json:"location"`
	// Options is nil if unknown: a manifest of format 1 keeps only the latest source's options.
	Options map[string]string `json:"options"`
	// Format is the file format detected from the names of the source's first files. It is empty with --format.
	Format string `json:"detected_format,omitempty"`
	// Started is when the process that stored the options started.
	Started time.Time `json:"started,omitzero"`
	Rival   *Rival    `json:"rival,omitempty"`
}

// Rival is a second set of options, recently used on the same source, that reads values differently, such as in another time zone.
type Rival struct {
	Options map[string]string `json:"options"`
	Time    time.Time         `json:"time"`
	// Persists reports that it was used again after newer options had replaced it.
	Persists bool `json:"persists,omitempty"`
	// BatchesSince counts the batches that were read under the source's own options after Time.
	BatchesSince int `json:"batches_since,omitempty"`
}

// shapingOptions came with format 3. A release that lacks them would load rows that should be left out, or values that should be hashed.
var shapingOptions = []string{"path-pattern", "column", "where", "expect", "expect-or-drop", "expect-or-fail", "hash-columns", "single-variant-column"}

// shapes reports whether the source has one of shapingOptions in force, or the fact row_number.
func (s Source) shapes() bool {
	return slices.ContainsFunc(shapingOptions, func(name string) bool { return s.Options[name] != "" }) ||
		strings.Contains(s.Options["metadata-columns"], "="+string(options.RowNumber))
}

// respelled copies sources with convert applied to each location: spelling.Path to write JSON, which must be UTF-8,
// and spelling.URL to read it back.
func respelled(sources []Source, convert func(string) string) []Source {
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].Location = convert(sources[i].Location)
	}
	return sources
}

// A manifest of format 1 has one map of settings in place of Sources: the latest source's options, and these two keys.
const (
	locationsKey = "sources"
	formatKey    = "detected-format"
)

func sourcesOf(settings map[string]string) (sources []Source) {
	if settings[locationsKey] == "" {
		return nil
	}
	for location := range strings.SplitSeq(settings[locationsKey], "\n") {
		sources = append(sources, Source{Location: location})
	}
	latest := &sources[0]
	latest.Options, latest.Format = maps.Clone(settings), settings[formatKey]
	delete(latest.Options, locationsKey)
	delete(latest.Options, formatKey)
	return sources
}

func settingsOf(only Source) map[string]string {
	settings := map[string]string{locationsKey: only.Location}
	maps.Copy(settings, only.Options)
	if only.Format != "" {
		settings[formatKey] = only.Format
	}
	return settings
}

// PathColumns names the columns in which any of the sources has put each row's file.
func (m Manifest) PathColumns() (names []string) {
	for _, s := range m.Sources {
		if o, err := options.Parse(s.Options); err == nil {
			names = append(names, o.Schema.PathColumns()...)
		}
	}
	return names
}
