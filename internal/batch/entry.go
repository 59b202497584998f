package batch

import (
	"cmp"
	"slices"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/state"
)

// Attempt is the ledger entry that says what came of trying one version of a file.
func Attempt(f discovery.File, s state.State, reason string) state.Entry {
	return state.Entry{URL: f.URL, State: s, Reason: reason, Version: f.Version, Digest: f.Digest, Size: f.Size, Modified: f.Modified}
}

// Entry returns the ledger entry for a file that the last Load found Loaded, Empty or Failed. old is its current entry.
// replaces says that this version is to replace the old rows. The caller must then remove them, unless the result is Failed.
func (b *Builder) Entry(o Outcome, old state.Entry, replaces bool) state.Entry {
	if o.Status == decode.Failed {
		return Attempt(o.File, state.Failed, o.Err.Error())
	}
	e := Attempt(o.File, state.Skipped, string(discovery.Empty))
	if o.Status == decode.Loaded {
		findings := o.Findings
		if !replaces && old.Findings != "" {
			findings = append(carriedFindings(old, b.tx.Head.Manifest.Retypes), findings...)
		}
		e.State, e.Reason, e.Findings = state.Loaded, "", rescue.Encode(findings)
		e.Rows, e.RescuedRows, e.CorruptRows, e.SchemaVersion = o.Rows, o.RescuedRows, o.CorruptRows, b.schemaVersion
	}
	// A file that was emptied loses its old rows. One that only seems empty, being all malformed or read with wrong options, keeps them.
	const keeps = ", so it keeps the rows that it had"
	switch {
	case !replaces || e.Rows > 0 || old.Rows == 0:
	case e.CorruptRows > 0:
		e.State, e.Reason = state.Failed, "all of it is malformed ("+display.Count(e.CorruptRows, "record")+")"+keeps
	case e.Version == old.LoadedVersion:
		e.State, e.Reason = state.Failed, "it has not changed, but these options find no record in it"+keeps
	}
	return e
}

// carriedFindings returns the findings of a file's earlier versions, whose rows stay when a new version is appended.
// Each gets the seq of its load, since a later retype may have mended it. Two for the same subject and reason
// are summed, unless a retype came between their loads.
func carriedFindings(old state.Entry, retypes []table.PastRetype) (carried []rescue.Finding) {
	findings, _ := rescue.Decode(old.Findings) // Findings that don't parse must not stop a load.
	for _, f := range findings {
		f.LoadedSeq = cmp.Or(f.LoadedSeq, &old.LoadedSeq)
		at := slices.IndexFunc(carried, func(c rescue.Finding) bool {
			return c.Subject() == f.Subject() && c.Reason == f.Reason && c.Dropped == f.Dropped &&
				!slices.ContainsFunc(retypes, func(m table.PastRetype) bool { return (m.Seq > *c.LoadedSeq) != (m.Seq > *f.LoadedSeq) })
		})
		if at < 0 {
			carried = append(carried, f)
		} else {
			carried[at].Add(f)
		}
	}
	return carried
}
