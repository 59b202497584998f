package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
)

const (
	// mostSources keeps a pipeline that is given a new folder every day from growing its manifest for ever.
	mostSources = 33
	// A table.Rival is forgotten once it has not been seen for both rivalLifetime and rivalBatches.
	rivalLifetime, rivalBatches = time.Hour, 10
	// filterOption is part of a source's identity: one folder may be loaded as '*.csv' by one run and as '*.json' by another.
	filterOption = "path-glob-filter"
)

// Origin is where one process reads files and under which options, as the pipeline is to remember it.
// Of two runs on one source, the options of the one that started later stay, whichever commits last.
type Origin struct {
	source table.Source
	// Service is set for a long-running process. If one brings back options that were replaced, the Rival is marked Persists.
	Service bool
}

// NewOrigin returns the origin of a process that starts now. Its start is put after every stored one, even if this clock is behind.
func NewOrigin(given options.Options, location string, stored []table.Source) Origin {
	started := time.Now().UTC()
	if len(stored) > 0 && !started.After(stored[0].Started) {
		started = stored[0].Started.Add(time.Microsecond)
	}
	return Origin{source: table.Source{Location: location, Options: given.Stored(), Started: started}}
}

// StartedAt is for a process that took its options long before it had any work for the table. Options that were stored since are later.
func (o Origin) StartedAt(t time.Time) Origin {
	o.source.Started = t.UTC()
	return o
}

func (o Origin) sameLocation(s table.Source) bool { return s.Location == o.source.Location }

func (o Origin) sameSource(s table.Source) bool {
	return o.sameLocation(s) && (s.Options == nil || s.Options[filterOption] == o.source.Options[filterOption])
}

// nearest returns the run's own source, or else the latest that differs from it only by its filter.
func (o Origin) nearest(stored []table.Source) (table.Source, bool) {
	for _, is := range []func(table.Source) bool{o.sameSource, o.sameLocation} {
		if at := slices.IndexFunc(stored, is); at >= 0 {
			return stored[at], true
		}
	}
	return table.Source{}, false
}

// Stored returns the options that are stored for the run's source, or nil.
func (o Origin) Stored(stored []table.Source) options.Settings {
	s, _ := o.nearest(stored)
	return s.Options
}

// Format is the format that was detected from the source's first files, and stored. It is empty if none is stored yet, with --format,
// and for a new filter that names a format itself, such as '*.json'.
func (o Origin) Format(stored []table.Source) string {
	s, _ := o.nearest(stored)
	if o.source.Options["format"] != "" || !o.sameSource(s) && formats.Named(o.source.Options[filterOption]) != "" {
		return ""
	}
	return s.Format
}

// Stray returns the test for a file that the run passes over, because its name is not of the source's Format.
func (o Origin) Stray(head *table.Head) func(discovery.File) bool {
	format := o.Format(head.Manifest.Sources)
	return func(f discovery.File) bool { return format != "" && f.Size > 0 && !formats.MayHold(f.Key, format) }
}

// Record returns the change to a manifest's sources that a commit of this run makes. The format of its files may be unknown.
func (o Origin) Record(format string) func([]table.Source) []table.Source {
	return func(stored []table.Source) []table.Source {
		own := o.source
		if own.Options["format"] == "" {
			own.Format = cmp.Or(o.Format(stored), format)
		}
		if at := slices.IndexFunc(stored, o.sameSource); at < 0 {
			stored = append(stored, own)
		} else {
			stored[at] = o.keepLater(stored[at], own)
		}
		slices.SortStableFunc(stored, func(a, b table.Source) int { return b.Started.Compare(a.Started) })
		return stored[:min(len(stored), mostSources)]
	}
}

// keepLater keeps the options of whichever process started later. If the other's read values differently, they become the Rival.
func (o Origin) keepLater(stored, own table.Source) table.Source {
	differ := stored.Options != nil && len(options.ReadingDifferences(stored.Options, own.Options)) > 0
	later, rival := own.Started.After(stored.Started), stored.Rival
	switch {
	case differ && later:
		cameBack := rival != nil && len(options.ReadingDifferences(rival.Options, own.Options)) == 0
		rival = &table.Rival{Options: stored.Options, Time: time.Now().UTC(), Persists: cameBack && o.Service}
	case differ:
		rival = &table.Rival{Options: own.Options, Time: time.Now().UTC(), Persists: true}
	case rival == nil:
	case rival.BatchesSince >= rivalBatches && time.Since(rival.Time) > rivalLifetime:
		rival = nil
	default:
		rival = new(*rival)
		rival.BatchesSince++
	}
	if later {
		// Keep a stored option that lasts, such as --exclude-columns: another process may have stored it since this one read the table.
		own.Options = options.WithKeyed(options.WithLasting(own.Options, stored.Options), stored.Options)
		stored = own
	} else if stored.Options["format"] == "" {
		stored.Format = cmp.Or(stored.Format, own.Format)
	}
	stored.Rival = rival
	return stored
}

// Outdates reports whether the stored options of the run's source are older than its own, and differ.
func (o Origin) Outdates(stored []table.Source) bool {
	s, found := o.nearest(stored)
	return found && o.source.Started.After(s.Started) && (s.Options == nil || !maps.Equal(s.Options, o.source.Options))
}

// OverruledIn names the options in which a run that started later on the same source reads values in another way.
func (o Origin) OverruledIn(stored []table.Source) []string {
	if s, _ := o.nearest(stored); o.sameSource(s) && s.Started.After(o.source.Started) {
		return options.ReadingDifferences(s.Options, o.source.Options)
	}
	return nil
}
