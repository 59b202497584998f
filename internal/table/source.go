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
	// Options is nil where they are unknown: format 1 keeps only those of the latest source.
	Options map[string]string `json:"options"`
	// Format is what the names of its first files said, where no option did.
	Format string `json:"detected_format,omitempty"`
	// Started is when the process that stored the options started.
	Started time.Time `json:"started,omitzero"`
	Rival   *Rival    `json:"rival,omitempty"`
}

// Rival is another way of reading a source's values, such as in another time zone, that was in use lately.
type Rival struct {
	Options map[string]string `json:"options"`
	Time    time.Time         `json:"time"`
	// Persists reports that it was used again after newer options had replaced it.
	Persists bool `json:"persists,omitempty"`
	// BatchesSince counts the batches that were read under the source's own options after Time.
	BatchesSince int `json:"batches_since,omitempty"`
}

// respelled converts locations to or from JSON, which can't hold a folder's name that is not UTF-8.
func respelled(sources []Source, convert func(string) string) []Source {
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].Location = convert(sources[i].Location)
	}
	return sources
}

// Format 1 has one map of settings: the latest source's options, and these two keys.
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
