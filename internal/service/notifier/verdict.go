package notifier

import (
	"log/slog"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/state"
)

// Verdict is what the ledger makes of one version of a file.
type Verdict int

// The verdicts.
const (
	// Known needs nothing done.
	Known Verdict = iota
	// Wanted has no rows in the table, and has not been tried at this version, or is worth another try.
	Wanted
	// Overwritten has rows in the table from another version.
	Overwritten
)

// Judge compares a file with its ledger entry, which is the zero Entry if it has none.
func Judge(f discovery.File, e state.Entry, policy options.Overwrite) Verdict {
	// Only its metadata changed. A failed file is tried anyway: it may have been written again under another key.
	if f.Digest != "" && f.Digest == e.Digest && e.State != state.Failed {
		f.Version = e.Version
	}
	settled := e.State == state.Failed && !e.Denied() || e.State == state.Skipped ||
		e.State == state.Changed && policy == options.OverwriteIgnore
	switch {
	case e.Holds(f.Version), e.KeepsOut(f.Version), settled && e.Version == f.Version:
		return Known
	case e.LoadedVersion == "" && f.Size == 0 && f.Version != "":
		return Known // an empty file matters only for the rows that it had
	case e.LoadedVersion == "":
		return Wanted
	}
	return Overwritten
}

// WarnOfStrays tells of files that are passed over because their names are not of the source's format.
func WarnOfStrays(log *slog.Logger, urls []string) {
	if len(urls) > 0 {
		log.Warn("Some files are passed over, because their names do not have the extension of the source's format. "+
			"To read every file one way: --format. To leave these out with no warning: --path-glob-filter.", "files", len(urls), "first", urls[0])
	}
}

// strayAt returns the test for such a file, by what a head knows of the source's format.
func (n *Notifier) strayAt(head *table.Head) func(discovery.File) bool {
	if n.Stray == nil {
		return func(discovery.File) bool { return false }
	}
	return n.Stray(head)
}

// mostStraysNamed bounds the memory that keeps each listing from warning of the same files.
const mostStraysNamed = 100_000

// warnOfNewStrays tells of those of a listing's strays that no listing since the last full one has met.
func (n *Notifier) warnOfNewStrays(s *survey) {
	var fresh []string
	for _, url := range s.strays {
		if !n.straysNamed[url] {
			fresh = append(fresh, url)
		}
	}
	WarnOfStrays(n.Log, fresh)
	if s.After == "" {
		n.straysNamed = map[string]bool{}
	}
	for _, url := range s.strays {
		n.straysNamed[url] = true
	}
}
