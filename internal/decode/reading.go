package decode

import (
	"cmp"
	"errors"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
)

// Reading is what came of decoding a file, or a part of one.
type Reading struct {
	Status Status
	Err    error
	// Pending reports that Shape would change the schema, so the rows were left out.
	Pending bool
	// RowsLost reports that some of the rows were lost to a panic in another file.
	RowsLost bool
	// Unrelated reports that the header had no name that the table knew. The caller passes it back
	// in File.Unrelated, because on the next pass the schema has those names and the warning would be lost.
	Unrelated bool
	// NeedsReread reports that the rows were left out, because they could not be shaped under a schema that may yet change.
	// Filed reports that bad records were written.
	NeedsReread, Filed bool
	Shape              *evolve.Shape
	// Rows counts the rows that were fitted, of which Shaped says how many were then left out. RescuedRows counts only those that stay.
	Rows, RescuedRows, CorruptRows int64
	Shaped                         shape.Counts
	// lines counts a part's line breaks.
	lines    int64
	Findings []fit.Finding
	// CorruptReason is what was wrong with the first corrupt record.
	CorruptReason string
	Notices       []string

	// Members and MetIn are set for an archive. MetIn maps a notice's text, or a finding's TopicOf, to the first member that had it.
	Members Members
	MetIn   map[string]string
}

// addMember joins the reading of an archive's next member.
func (r *Reading) addMember(name string, next *Reading) {
	topics := slices.Clone(next.Notices)
	for _, f := range next.Findings {
		topics = append(topics, TopicOf(f))
	}
	for _, topic := range topics {
		if r.MetIn == nil {
			r.MetIn = map[string]string{}
		}
		r.MetIn[topic] = cmp.Or(r.MetIn[topic], name)
	}
	r.add(next)
	r.Members.read++
}

// add joins the reading of the next part.
func (r *Reading) add(next *Reading) {
	// The first failure wins, but ErrBadSplit overrides it: a bad split can cause other errors, and the file must be read whole.
	if r.Status == Loaded || errors.Is(next.Err, format.ErrBadSplit) {
		r.Status, r.Err = next.Status, next.Err
	}
	r.Pending, r.RowsLost, r.Unrelated = r.Pending || next.Pending, r.RowsLost || next.RowsLost, r.Unrelated || next.Unrelated
	if r.Shape == nil {
		r.Shape = next.Shape
	} else if next.Shape != nil {
		r.Shape.Merge(next.Shape)
	}
	for _, f := range next.Findings {
		i := slices.IndexFunc(r.Findings, func(have fit.Finding) bool { return have.Column == f.Column && have.Reason == f.Reason })
		if i < 0 {
			f.Line += r.lines
			r.Findings = append(r.Findings, f)
		} else {
			r.Findings[i].Add(f.Finding)
		}
	}
	r.Rows, r.RescuedRows, r.CorruptRows = r.Rows+next.Rows, r.RescuedRows+next.RescuedRows, r.CorruptRows+next.CorruptRows
	r.lines, r.NeedsReread = r.lines+next.lines, r.NeedsReread || next.NeedsReread
	r.Shaped.Add(next.Shaped)
	if r.CorruptReason == "" {
		r.CorruptReason = next.CorruptReason
	}
	for _, text := range next.Notices {
		r.notice(text)
	}
}

func (r *Reading) notice(text string) {
	if !slices.Contains(r.Notices, text) {
		r.Notices = append(r.Notices, text)
	}
}

// Status is what became of a file.
type Status uint8

// The statuses of a file.
const (
	// Loaded: it was read to its end with no error. Its rows went to the sink, unless the Reading is Pending or has RowsLost.
	Loaded Status = iota
	// Empty: it has no records. It does not count as loaded, so a later version loads as a new file would.
	Empty
	// Failed: this version can't be read.
	Failed
	// Missing: it is gone.
	Missing
	// Changed: the store no longer has the version that was asked for, so that version could not be read.
	Changed
	// Deferred: the store would not serve it just now. In a batch.Outcome, its error
	// is fs.ErrPermission only if this file is denied while others can be read.
	Deferred
	// Stuck: the options say to stop at such a file. It adds no row, and the batch's other files load.
	Stuck
	// Stray: no option names a format, and its extension is not that of the source's format.
	Stray
)

// TopicOf is a finding's key in Reading.MetIn.
func TopicOf(f fit.Finding) string { return string(f.Reason) + " " + f.Column }
