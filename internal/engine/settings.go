package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
)

// The keys that a manifest's settings have beside the options.
const (
	sourcesKey = "sources"
	formatKey  = "detected-format"
)

// Settings are what a pipeline remembers of how it was last run.
type Settings struct {
	Options options.Settings
	// Source is the latest source, and is empty until the pipeline's first batch. Earlier has the others that have fed it.
	Source  string
	Earlier []string
	// Format is what the extension of Source's files said, where no option did.
	Format string
}

// ReadSettings reads a manifest's settings.
func ReadSettings(stored map[string]string) Settings {
	sources := strings.Split(stored[sourcesKey], "\n")
	s := Settings{Options: maps.Clone(stored), Source: sources[0], Earlier: sources[1:], Format: stored[formatKey]}
	delete(s.Options, sourcesKey)
	delete(s.Options, formatKey)
	return s
}

// UpdateSettings returns the change to a manifest's settings that records a run. The format may be unknown.
func UpdateSettings(o options.Options, source, format string) func(stored map[string]string) map[string]string {
	return func(stored map[string]string) map[string]string {
		// A pipeline that is given a new folder every day must not grow its manifest for ever.
		const mostSources = 32
		was := ReadSettings(stored)
		others := slices.DeleteFunc(append([]string{was.Source}, was.Earlier...), func(s string) bool { return s == "" || s == source })
		settings := map[string]string{sourcesKey: strings.Join(append([]string{source}, others[:min(len(others), mostSources)]...), "\n")}
		maps.Copy(settings, o.Stored())
		if was.Source != source {
			was.Format = ""
		}
		if format := cmp.Or(format, was.Format); format != "" && o.Format.Name == "" {
			settings[formatKey] = format
		}
		return settings
	}
}

func (w *worker) settings(format string) func(map[string]string) map[string]string {
	return UpdateSettings(w.Options, w.SourceName, format)
}

// storeOptions commits changed options that no batch has, because the other commands go by the stored ones.
func (w *worker) storeOptions(ctx context.Context) error {
	if !w.optionsDiffer {
		return nil
	}
	batch, err := w.Table.Begin(ctx)
	if err != nil || maps.Equal(ReadSettings(batch.Head.Manifest.Settings).Options, w.Options.Stored()) {
		return err
	}
	_, err = batch.Commit(ctx, table.Change{Operation: "SET OPTIONS", Settings: w.settings("")})
	return err
}
