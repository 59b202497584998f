package worker

import (
	"errors"
	"io/fs"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
)

// account turns what became of a file into its ledger entry, or into another try.
func (w *worker) account(a *attempt, j *job, o batch.Outcome) {
	switch o.Status {
	case decode.Changed:
		j.doubtful = true
		a.again = append(a.again, retry{j, errKeepsChanging})
	case decode.Deferred:
		if !errors.Is(o.Err, fs.ErrPermission) {
			a.again = append(a.again, retry{j, o.Err})
			return
		}
		a.denied = append(a.denied, retry{j, o.Err})
		if old := a.ledger[o.File.URL]; !old.Denied() || old.Version != o.File.Version {
			a.change.Entries = append(a.change.Entries, batch.Attempt(o.File, state.Failed, state.DeniedReason+o.Err.Error()))
		}
	case decode.Stuck:
		if old := a.ledger[o.File.URL]; old.State != state.Stuck || old.Version != o.File.Version {
			a.change.Entries = append(a.change.Entries, batch.Attempt(o.File, state.Stuck, o.Err.Error()))
		}
	case decode.Stray:
		a.strays = append(a.strays, o.File.URL)
		a.unstick(o.File)
	case decode.Missing:
		a.recordMissing(o.File)
	default:
		old := a.ledger[o.File.URL]
		replaces := old.LoadedVersion != "" && w.Options.Files.OnOverwrite == options.OverwriteReplace
		e := a.change.Entry(o, old, replaces)
		if replaces && e.State != state.Failed {
			a.replaced = append(a.replaced, old)
		}
		a.change.Entries = append(a.change.Entries, e)
	}
}

// recordMissing says nothing of a file that has rows in the table, which is free to go.
func (a *attempt) recordMissing(f discovery.File) {
	if old := a.ledger[f.URL]; old.LoadedVersion == "" && old.State != state.Missing {
		a.change.Entries = append(a.change.Entries, batch.Attempt(f, state.Missing, "it was gone before it could be read"))
	} else {
		a.unstick(f)
	}
}
