package batch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/fit"
)

// reading is what came of decoding a file, or a part of one.
type reading struct {
	status Status
	err    error
	// pending reports that shape would change the schema, so the rows were dropped.
	pending                        bool
	shape                          *fit.Shape
	rows, rescuedRows, corruptRows int64
	// lines counts a part's line breaks.
	lines    int64
	findings []fit.Finding
	// corruptReason is what was wrong with the first corrupt record.
	corruptReason string
	notices       []string
	// Of an archive: metIn has the member that first gave each notice, and each finding's topic.
	members roster
	metIn   map[string]string
}

// addMember joins the reading of an archive's next member.
func (r *reading) addMember(name string, next *reading) {
	topics := slices.Clone(next.notices)
	for _, f := range next.findings {
		topics = append(topics, topicOf(f))
	}
	for _, topic := range topics {
		if r.metIn == nil {
			r.metIn = map[string]string{}
		}
		r.metIn[topic] = cmp.Or(r.metIn[topic], name)
	}
	r.add(next)
	r.members.read++
}

// add joins the reading of the next part.
func (r *reading) add(next *reading) {
	// After a bad split, the next part's errors may be only its doing.
	if r.status == Loaded || errors.Is(next.err, format.ErrBadSplit) {
		r.status, r.err = next.status, next.err
	}
	r.pending = r.pending || next.pending
	if r.shape == nil {
		r.shape = next.shape
	} else if next.shape != nil {
		r.shape.Merge(next.shape)
	}
	for _, f := range next.findings {
		i := slices.IndexFunc(r.findings, func(have fit.Finding) bool { return have.Column == f.Column && have.Reason == f.Reason })
		if i < 0 {
			f.Line += r.lines
			r.findings = append(r.findings, f)
		} else {
			r.findings[i].Add(f.Finding)
		}
	}
	r.rows, r.rescuedRows, r.corruptRows = r.rows+next.rows, r.rescuedRows+next.rescuedRows, r.corruptRows+next.corruptRows
	r.lines += next.lines
	if r.corruptReason == "" {
		r.corruptReason = next.corruptReason
	}
	for _, text := range next.notices {
		r.notice(text)
	}
}

func (r *reading) notice(text string) {
	if !slices.Contains(r.notices, text) {
		r.notices = append(r.notices, text)
	}
}
