package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/state"
)

const (
	// mostSources keeps a pipeline that is given a new folder every day from growing its manifest for ever.
	mostSources = 33
	// A rival is forgotten once it has not been seen for both so long and so many batches.
	rivalLifetime, rivalBatches = time.Hour, 10
	// filterOption is part of a source's identity: one folder may be loaded as '*.csv' by one run and as '*.json' by another.
	filterOption = "path-glob-filter"
)

// Run is what one process would have the pipeline remember: its source and its options.
// Of two runs on one source, the options of the one that started later stay, whichever commits last.
type Run struct {
	source state.Source
	// service is set for a worker or a watch, whose options are not expected to go back and forth.
	service bool
}

// NewRun starts a run. It counts as later than every stored one, whatever this machine's clock says.
func NewRun(o options.Options, location string, stored []state.Source) Run {
	started := time.Now().UTC()
	if len(stored) > 0 && !started.After(stored[0].Started) {
		started = stored[0].Started.Add(time.Microsecond)
	}
	return Run{source: state.Source{Location: location, Options: o.Stored(), Started: started}}
}

func (r Run) sameLocation(s state.Source) bool { return s.Location == r.source.Location }

func (r Run) sameSource(s state.Source) bool {
	return r.sameLocation(s) && (s.Options == nil || s.Options[filterOption] == r.source.Options[filterOption])
}

// nearest returns the run's own source, or else the latest that differs from it only by its filter.
func (r Run) nearest(stored []state.Source) (state.Source, bool) {
	for _, is := range []func(state.Source) bool{r.sameSource, r.sameLocation} {
		if at := slices.IndexFunc(stored, is); at >= 0 {
			return stored[at], true
		}
	}
	return state.Source{}, false
}

// Stored returns the options that are stored for the run's source, or nil.
func (r Run) Stored(stored []state.Source) options.Settings {
	s, _ := r.nearest(stored)
	return s.Options
}

// Format is the format that the source keeps to because its first files had it. It is empty before those, and with --format.
func (r Run) Format(stored []state.Source) string {
	s, _ := r.nearest(stored)
	if r.source.Options["format"] != "" || !r.sameSource(s) && formats.Named(r.source.Options[filterOption]) != "" {
		return ""
	}
	return s.Format
}

// Stray returns the test for a file that the run passes over, because its name is not of the source's Format.
func (r Run) Stray(head *table.Head) func(discovery.File) bool {
	format := r.Format(head.Manifest.Sources)
	return func(f discovery.File) bool { return format != "" && f.Size > 0 && !formats.MayHold(f.Key, format) }
}

// Record returns the change to a manifest's sources that a commit of this run makes. The format of its files may be unknown.
func (r Run) Record(format string) func([]state.Source) []state.Source {
	return func(stored []state.Source) []state.Source {
		own := r.source
		if own.Options["format"] == "" {
			own.Format = cmp.Or(r.Format(stored), format)
		}
		if at := slices.IndexFunc(stored, r.sameSource); at < 0 {
			stored = append(stored, own)
		} else {
			stored[at] = r.settle(stored[at], own)
		}
		slices.SortStableFunc(stored, func(a, b state.Source) int { return b.Started.Compare(a.Started) })
		return stored[:min(len(stored), mostSources)]
	}
}

// settle keeps the options of the later run, and notes the other's if they read values in another way.
func (r Run) settle(stored, own state.Source) state.Source {
	differ := stored.Options != nil && len(options.ReadingDifferences(stored.Options, own.Options)) > 0
	later, rival := own.Started.After(stored.Started), stored.Rival
	switch {
	case differ && later:
		cameBack := rival != nil && len(options.ReadingDifferences(rival.Options, own.Options)) == 0
		rival = &state.Rival{Options: stored.Options, Time: time.Now().UTC(), Persists: cameBack && r.service}
	case differ:
		rival = &state.Rival{Options: own.Options, Time: time.Now().UTC(), Persists: true}
	case rival == nil:
	case rival.BatchesSince >= rivalBatches && time.Since(rival.Time) > rivalLifetime:
		rival = nil
	default:
		rival = new(*rival)
		rival.BatchesSince++
	}
	if later {
		// This run may have read the table just before another stored a lasting option.
		own.Options = options.WithLasting(own.Options, stored.Options)
		stored = own
	} else if stored.Options["format"] == "" {
		stored.Format = cmp.Or(stored.Format, own.Format)
	}
	stored.Rival = rival
	return stored
}

// outdates reports whether the stored options of the run's source are older than its own, and differ.
func (r Run) outdates(stored []state.Source) bool {
	s, found := r.nearest(stored)
	return found && r.source.Started.After(s.Started) && (s.Options == nil || !maps.Equal(s.Options, r.source.Options))
}

// storeOptions commits changed options that no batch has, because the other commands go by the stored ones.
func (w *worker) storeOptions(ctx context.Context) error {
	batch, err := w.Table.Begin(ctx)
	if err != nil || !w.own.outdates(batch.Head.Manifest.Sources) {
		return err
	}
	_, err = batch.Commit(ctx, table.Change{Operation: "SET OPTIONS", Sources: w.own.Record("")})
	return err
}

// warnIfOutdated tells, once, of a process that has started since this one and reads values in another way.
func (w *worker) warnIfOutdated(head *table.Head) {
	s, _ := w.own.nearest(head.Manifest.Sources)
	if w.warnedOutdated || !w.own.sameSource(s) || !s.Started.After(w.own.source.Started) {
		return
	}
	if names := options.ReadingDifferences(s.Options, w.own.source.Options); len(names) > 0 {
		w.warnedOutdated = true
		w.Log.Warn("A process that started later reads this source with other options, which are the ones that stay stored. Restart this one with them.",
			"options", "--"+strings.Join(names, ", --"))
	}
}
