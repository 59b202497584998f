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
func (w *worker) account(r *round, q *queuedFile, o batch.Outcome) {
	switch o.Status {
	case decode.Changed:
		q.doubtful = true
		r.again = append(r.again, retry{q, errKeepsChanging})
	case decode.Deferred:
		if !errors.Is(o.Err, fs.ErrPermission) {
			r.again = append(r.again, retry{q, o.Err})
			return
		}
		r.denied = append(r.denied, retry{q, o.Err})
		if old := r.ledger[o.File.URL]; !old.Denied() || old.Version != o.File.Version {
			r.change.Entries = append(r.change.Entries, batch.Attempt(o.File, state.Failed, state.DeniedReason+o.Err.Error()))
		}
	case decode.Stuck:
		if old := r.ledger[o.File.URL]; old.State != state.Stuck || old.Version != o.File.Version {
			r.change.Entries = append(r.change.Entries, batch.Attempt(o.File, state.Stuck, o.Err.Error()))
		}
	case decode.Stray:
		r.strays = append(r.strays, o.File.URL)
		r.unstick(o.File)
	case decode.Missing:
		r.recordMissing(o.File)
	default:
		old := r.ledger[o.File.URL]
		replaces := old.LoadedVersion != "" && w.Options.Files.OnOverwrite == options.OverwriteReplace
		e := r.change.Entry(o, old, replaces)
		if replaces && e.State != state.Failed {
			r.replaced = append(r.replaced, old)
		}
		r.change.Entries = append(r.change.Entries, e)
	}
}

// recordMissing records that a file is gone, unless it was loaded or unloaded: such a file may be deleted from the source at any time.
func (r *round) recordMissing(f discovery.File) {
	if old := r.ledger[f.URL]; old.LoadedVersion == "" && old.State != state.Missing && old.State != state.Unloaded {
		r.change.Entries = append(r.change.Entries, batch.Attempt(f, state.Missing, "it was gone before it could be read"))
	} else {
		r.unstick(f)
	}
}
