package notifier

import (
	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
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
