package worker

import (
	"errors"
	"io/fs"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/state"
)

// account turns what became of a file into its ledger entry, or into another try.
func (w *worker) account(a *attempt, j *job, o batch.Outcome) {
	switch o.Status {
	case batch.Changed:
		j.doubtful = true
		a.again = append(a.again, retry{j, errKeepsChanging})
	case batch.Deferred:
		if !errors.Is(o.Err, fs.ErrPermission) {
			a.again = append(a.again, retry{j, o.Err})
			return
		}
		a.denied = append(a.denied, retry{j, o.Err})
		if old := a.ledger[o.File.URL]; !old.Denied() || old.Version != o.File.Version {
			a.change.Entries = append(a.change.Entries, entry(o.File, state.Failed, state.DeniedReason+o.Err.Error()))
		}
	case batch.Stuck:
		if old := a.ledger[o.File.URL]; old.State != state.Stuck || old.Version != o.File.Version {
			a.change.Entries = append(a.change.Entries, entry(o.File, state.Stuck, o.Err.Error()))
		}
	case batch.Stray:
		a.strays = append(a.strays, o.File.URL)
		a.unstick(o.File)
	case batch.Missing:
		a.recordMissing(o.File)
	default:
		e := EntryOf(o, a.loaded.SchemaVersion)
		if old := a.ledger[o.File.URL]; old.LoadedVersion != "" && w.Options.Files.OnOverwrite == options.OverwriteReplace {
			if e = Replacing(old, e); e.State != state.Failed {
				a.replaced, a.change.Replaces = append(a.replaced, old), true
			}
		} else if old.Findings != "" && e.State == state.Loaded {
			e.Findings = rescue.Encode(append(carriedFindings(old, a.Head.Manifest.Mends), o.Findings...))
		}
		a.change.Entries = append(a.change.Entries, e)
	}
}

// EntryOf is the ledger entry of a file that was loaded, empty or failed.
func EntryOf(o batch.Outcome, schemaVersion int64) state.Entry {
	switch o.Status {
	case batch.Empty:
		return entry(o.File, state.Skipped, string(discovery.Empty))
	case batch.Failed:
		return entry(o.File, state.Failed, o.Err.Error())
	}
	e := entry(o.File, state.Loaded, "")
	e.Rows, e.RescuedRows, e.CorruptRows, e.SchemaVersion = o.Rows, o.RescuedRows, o.CorruptRows, schemaVersion
	e.Findings = rescue.Encode(o.Findings)
	return e
}

func entry(f discovery.File, s state.State, reason string) state.Entry {
	return state.Entry{URL: f.URL, State: s, Reason: reason, Version: f.Version, Digest: f.Digest, Size: f.Size, Modified: f.Modified}
}

// recordMissing says nothing of a file that has rows in the table, which is free to go.
func (a *attempt) recordMissing(f discovery.File) {
	if old := a.ledger[f.URL]; old.LoadedVersion == "" && old.State != state.Missing {
		a.change.Entries = append(a.change.Entries, entry(f, state.Missing, "it was gone before it could be read"))
	} else {
		a.unstick(f)
	}
}
