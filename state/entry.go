package state

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/text/spelling"
)

// State is the outcome of the last attempt to load a file.
type State string

// The states of a file. Missing: it was gone before it could be read. Changed: it was overwritten after loading, and the new
// version was not loaded. Skipped: it is empty, was there before the pipeline, or points to another URL (see PointingTo).
const (
	Loaded  State = "loaded"
	Failed  State = "failed"
	Missing State = "missing"
	Skipped State = "skipped"
	Changed State = "changed"
	// Stuck is a file at which the options say to stop. Every start tries it again.
	Stuck State = "stuck"
	// Unloaded is a file whose rows were taken out of the table on purpose.
	Unloaded State = "unloaded"
)

// AnyVersion is the version of an adopted file when it is unknown which one was loaded. As LoadedVersion it matches every version.
const AnyVersion = "*"

// Entry is what the ledger knows of one file.
type Entry struct {
	URL string

	// The last attempt, and the version of the file that it saw.
	State           State
	Version, Reason string
	Size            int64
	Modified, Time  time.Time
	// Digest is that version's storage.Object.Digest.
	Digest string
	// FailedBy counts the rows that broke each --expect-or-fail, if that is why the attempt failed.
	FailedBy Counts

	// What the table holds of the file. LoadedVersion is empty if it holds nothing.
	LoadedVersion                  string
	LoadedAt                       time.Time
	LoadedSeq                      int64
	Rows, RescuedRows, CorruptRows int64
	SchemaVersion                  int64
	// Shaped counts what was done to the rows as they were loaded.
	Shaped Shaped
	// Appended reports that the table also has the rows of earlier versions, the first of them loaded at FirstSeq.
	Appended bool
	FirstSeq int64
	// Findings is the loader's account of the rescued values, as JSON.
	Findings string
	// Former has the FormerPaths, as JSON.
	Former string
	// CleanedAt is when the loaded version was deleted from the source, or moved.
	CleanedAt time.Time
	// keptOut has the versions for KeepsOut.
	keptOut string

	// Transaction is the id of the transaction that wrote this entry, and Seq is the seq of the head from which it began.
	// Of a file's entries, the one with the highest Seq is true.
	Transaction string
	Seq         int64
}

// CanReread reports whether reading the file again would bring back all that the table has of it.
func (e Entry) CanReread() bool { return !e.Appended && e.CleanedAt.IsZero() }

// Holds reports whether the table has that version of the file.
func (e Entry) Holds(version string) bool {
	return e.LoadedVersion == AnyVersion || e.LoadedVersion != "" && e.LoadedVersion == version
}

// DeniedReason starts the reason of a file that failed because the store denied access to it.
const DeniedReason = "access was denied: "

// Denied reports whether the file failed for want of a permission, which may yet be granted.
func (e Entry) Denied() bool { return e.State == Failed && strings.HasPrefix(e.Reason, DeniedReason) }

// FormerPaths are other paths than its own that an adopted file's rows may have in the table.
func (e Entry) FormerPaths() (paths []string) {
	if e.Former != "" {
		_ = json.Unmarshal([]byte(e.Former), &paths) // AddFormerPaths wrote it, and a run's checksums catch damage.
	}
	return paths
}

// AddFormerPaths adds to FormerPaths, leaving out duplicates and the file's own path.
func (e *Entry) AddFormerPaths(paths ...string) {
	all := slices.Compact(slices.Sorted(slices.Values(append(e.FormerPaths(), paths...))))
	e.Former = ""
	if all = slices.DeleteFunc(all, func(path string) bool { return path == spelling.Path(e.URL) }); len(all) > 0 {
		text, _ := json.Marshal(all) // strings, which can't fail
		e.Former = string(text)
	}
}

// sameAsReason starts the Reason of an entry that points to another URL, which follows it. SameAs parses it, so it must not change.
const sameAsReason = "its rows are in the table as those of "

// PointingTo returns a Skipped entry for e.URL at a version, which says that the file's rows are recorded under url.
// Adopt writes these when a source has moved.
func (e Entry) PointingTo(url, version string) Entry {
	return Entry{
		URL: e.URL, State: Skipped, Reason: sameAsReason + spelling.Path(url), Version: version, LoadedVersion: version, Digest: e.Digest, Size: e.Size, Modified: e.Modified,
	}
}

// SameAs is the URL to which the entry points, if it does.
func (e Entry) SameAs() string {
	if path, points := strings.CutPrefix(e.Reason, sameAsReason); points && e.State == Skipped {
		return spelling.URL(path)
	}
	return ""
}

// Totals sums a ledger's entries. The first seven count files.
type Totals struct {
	Loaded      int64 `json:"loaded"`
	Failed      int64 `json:"failed"`
	Missing     int64 `json:"missing"`
	Skipped     int64 `json:"skipped"`
	Changed     int64 `json:"changed"`
	Stuck       int64 `json:"stuck,omitempty"`
	Unloaded    int64 `json:"unloaded,omitempty"`
	Bytes       int64 `json:"bytes"`
	Rows        int64 `json:"rows"`
	RescuedRows int64 `json:"rescued_rows"`
	CorruptRows int64 `json:"corrupt_rows"`
	// Shaped.Broken has the entries' FailedBy too.
	Shaped Shaped `json:"shaped,omitzero"`
}

// Totals are those of a ledger with only this entry.
func (e Entry) Totals() Totals {
	t := Totals{Rows: e.Rows, RescuedRows: e.RescuedRows, CorruptRows: e.CorruptRows, Shaped: e.Shaped}
	t.Shaped.Broken = t.Shaped.Broken.Plus(e.FailedBy, 1)
	switch e.State {
	case Loaded:
		t.Loaded, t.Bytes = 1, e.Size
	case Failed:
		t.Failed = 1
	case Missing:
		t.Missing = 1
	case Skipped:
		t.Skipped = 1
	case Changed:
		t.Changed = 1
	case Stuck:
		t.Stuck = 1
	case Unloaded:
		t.Unloaded = 1
	}
	return t
}

// Add adds other to t, so many times.
func (t *Totals) Add(other Totals, times int64) {
	t.Loaded += times * other.Loaded
	t.Failed += times * other.Failed
	t.Missing += times * other.Missing
	t.Skipped += times * other.Skipped
	t.Changed += times * other.Changed
	t.Stuck += times * other.Stuck
	t.Unloaded += times * other.Unloaded
	t.Bytes += times * other.Bytes
	t.Rows += times * other.Rows
	t.RescuedRows += times * other.RescuedRows
	t.CorruptRows += times * other.CorruptRows
	t.Shaped.Add(other.Shaped, times)
}
