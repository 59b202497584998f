package worker

import (
	"cmp"
	"slices"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/state"
)

// Replacing returns the entry for an attempt to load a file in place of its old rows. Those rows go unless it is Failed.
// A file that was emptied loses them, but one that only seems empty, because it was read the wrong way, must not.
func Replacing(old, attempt state.Entry) state.Entry {
	var doubt string
	switch {
	case attempt.State == state.Failed || attempt.Rows > 0:
	case attempt.CorruptRows > 0:
		doubt = "all of it is malformed (" + display.Count(attempt.CorruptRows, "record") + ")"
	case attempt.Version == old.LoadedVersion:
		doubt = "it has not changed, but these options find no record in it"
	}
	if doubt != "" && old.Rows > 0 {
		attempt.State, attempt.Reason = state.Failed, doubt+", so it keeps the rows that it had"
	}
	attempt.Emptied = attempt.State == state.Skipped
	return attempt
}

// carriedFindings are those of a file's earlier versions, whose rows stay when a new version is appended.
// Each says when it was loaded, since a later retype may have mended it. Like ones with no retype between them are joined.
func carriedFindings(old state.Entry, mends []state.Mend) (carried []rescue.Finding) {
	findings, _ := rescue.Decode(old.Findings) // A load does not stop for a damaged account.
	for _, f := range findings {
		f.LoadedSeq = cmp.Or(f.LoadedSeq, &old.LoadedSeq)
		at := slices.IndexFunc(carried, func(c rescue.Finding) bool {
			return c.Subject() == f.Subject() && c.Reason == f.Reason && c.Dropped == f.Dropped &&
				!slices.ContainsFunc(mends, func(m state.Mend) bool { return (m.Seq > *c.LoadedSeq) != (m.Seq > *f.LoadedSeq) })
		})
		if at < 0 {
			carried = append(carried, f)
		} else {
			carried[at].Add(f)
		}
	}
	return carried
}
