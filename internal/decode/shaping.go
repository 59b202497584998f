package decode

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
)

// With a plan for shaping, the fitter fills a small batch of its own, which has rows of only one file.
// Those are shaped into the decoder's batch while they are still in the processor's cache.
const shapedAtOnce = 1024

// shaping is a decoder's state for that.
type shaping struct {
	shaper *shape.Shaper
	// required are the NOT NULL columns, which are checked only in the rows that stay.
	required fit.Required
	// numbers has each fitted row's place among its file's records.
	numbers []int64
	// unparsed are the fitted rows that stand for a corrupt record, and misfits those that count as one for want of a rescue column.
	unparsed, misfits []int
}

// startShaping gives the decoder a batch for the shaped rows.
func (d *decoder) startShaping() {
	d.Shaping.SetDefaults(d.fitted)
	d.rows = column.NewBatch(d.Output, d.Fit.Rules)
	d.shaping = &shaping{shaper: d.Shaping.NewShaper(d.rows), required: fit.RequiredIn(d.rows)}
}

// count numbers the records that have just added these rows to the fitted batch. rows is 0 for a malformed record that was dropped, which still takes a number.
func (d *decoder) count(rows int) {
	u := d.unit
	first := u.records + 1
	u.records, u.Rows = u.records+int64(max(rows, 1)), u.Rows+int64(rows)
	for _, leaf := range d.rowNumbers {
		leaf.Pad(d.fitted.Rows - rows)
		for n := range int64(rows) {
			var stored [8]byte
			leaf.AppendStored(binary.LittleEndian.AppendUint64(stored[:0], uint64(first+n)), 0)
		}
	}
	if s := d.shaping; s != nil {
		for n := range int64(rows) {
			s.numbers = append(s.numbers, first+n)
		}
	}
}

// numbersRows reports that a row's place in its file will be asked for. A part can't know that, so files are then read whole.
func (p *Plan) numbersRows() bool {
	return p.BadRecords != nil && len(p.Options.Shaping.ExpectOrDrop) > 0 ||
		slices.ContainsFunc(p.Options.Schema.MetadataColumns, func(m options.MetadataColumn) bool { return m.Fact == options.RowNumber })
}

func (d *decoder) isDueToShape() bool {
	return d.shaping != nil && (d.fitted.Rows >= shapedAtOnce || d.fitted.Bytes() >= d.Pool.PageBytes/2)
}

// applyShaping empties the fitted batch into the decoder's own. An error ends the file.
func (d *decoder) applyShaping(uploads context.Context) error {
	s, u := d.shaping, d.unit
	if s == nil {
		return nil
	}
	defer s.forget()
	if d.fitted.Rows == 0 || u.Pending || u.NeedsReread || !u.file.Wanted {
		d.fitter.ResolveHits(func(fit.Hit) bool { return true })
		return nil
	}
	before, path := d.rows.Rows, []byte(spelling.Path(u.file.URL))
	in := shape.Input{Rows: d.fitted, Corrupt: s.unparsed, File: func(int) []byte { return path }}
	if u.part != nil {
		in.Part = u.part.Start
	}
	v := s.shaper.Shape(in)
	if v.Breach == nil && d.Shaping.Keyed() {
		v.Breach = d.doubtfulChange(v)
	}
	u.Shaped.Add(v.Counts)
	err := d.refuseBreach(v, d.rows.Rows-before)
	if err == nil && v.Dropped > 0 && d.BadRecords != nil && d.Writes {
		err = d.fileDropped(uploads, v)
	}
	if err != nil || v.Breach != nil {
		d.fitter.ResolveHits(func(fit.Hit) bool { return true })
		return err
	}
	d.account(v)
	return nil
}

func (s *shaping) forget() {
	s.numbers, s.unparsed, s.misfits = s.numbers[:0], s.unparsed[:0], s.misfits[:0]
}

// refuseBreach returns the error for a row that the table must not have. added counts the rows that stayed.
func (d *decoder) refuseBreach(v *shape.Verdict, added int) error {
	s, u := d.shaping, d.unit
	var row int
	var problem string
	remedy := "drop such rows with --expect-or-drop"
	if b := v.Breach; b != nil && b.Unusable != nil {
		row, problem, remedy = b.Row, b.Unusable.Error(), d.remedyFor(b)
	} else if b != nil {
		if row, problem = b.Row, "breaks "+b.Rule; b.Cause != "" {
			problem += ", which fails on it with " + b.Cause
		}
		if b.Expectation {
			remedy = "run the load with --expect-or-drop in the place of that option"
		}
	} else if null := s.required.FirstNull(d.rows, added, deletesFromEnd(v)); null != nil {
		row, problem = stayingFromEnd(v.Fates, null.RowsAfter), "has no value that fits column "+null.Column+", which is NOT NULL"
	} else {
		return nil
	}
	// The schema may still change, so read the file again before failing it.
	if u.Pending = d.wouldGrow(); u.Pending || d.Fit.Sampling {
		u.NeedsReread = true
		return nil
	}
	switch {
	case !d.knowsLine():
		return format.ErrBadSplit
	case v.Fates[row] == shape.Unjudged:
		return fmt.Errorf("record %d is corrupt, and its row %s: mend the file, or set such records aside with --bad-records-path or --mode DROPMALFORMED", s.numbers[row], problem)
	}
	return fmt.Errorf("record %d %s: mend the file, or %s and then replay it", s.numbers[row], problem, remedy)
}

// stayingFromEnd finds the staying row that has so many staying rows after it.
func stayingFromEnd(fates []shape.Fate, after int) int {
	for row, fate := range slices.Backward(fates) {
		if fate.Stays() {
			if after--; after < 0 {
				return row
			}
		}
	}
	return 0
}

// fileDropped writes the dropped rows to --bad-records-path as they were fitted, so that a field which a computed column replaces is there.
func (d *decoder) fileDropped(uploads context.Context, v *shape.Verdict) error {
	var fromFile []int
	for i, node := range d.fitted.Root.Children {
		if name := node.Field.Name; !slices.Contains(d.Fit.Reserved, name) || name == d.Fit.Options.RescuedDataColumn {
			node.Pad(d.fitted.Rows)
			fromFile = append(fromFile, i)
		}
	}
	cursor := d.fitted.Columns(fromFile).Cursor()
	var record value.Builder
	for row, fate := range v.Fates {
		if fate != shape.Dropped {
			continue
		}
		if err := d.fileBadRecord(uploads, badRecord{
			Row:    d.shaping.numbers[row],
			Reason: "the row breaks " + strings.Join(d.shaping.shaper.DroppedBy(row), " and "), Record: string(cursor.Record(&record, row).AppendJSON(nil)),
		}); err != nil {
			return fatal{err}
		}
	}
	return nil
}

// account brings the unit's counts and findings into line with the rows that stay, and empties the fitted batch.
func (d *decoder) account(v *shape.Verdict) {
	s, u := d.shaping, d.unit
	for _, row := range s.misfits {
		if !v.Fates[row].Stays() {
			u.CorruptRows-- // Each record is counted once.
		}
	}
	var rescued []int
	noted := map[subjectRow]bool{}
	note := func(row int, f fit.Finding) {
		if at := (subjectRow{f.Column, row}); !noted[at] {
			noted[at] = true
			d.countExprError(f)
		}
	}
	for _, e := range v.Errors {
		note(e.Row, fit.Finding{Cause: e.Cause, Finding: rescue.Finding{Column: e.Subject, Example: fit.Example(e.Inputs), Dropped: !e.Rescued}})
		if e.Rescued {
			rescued = append(rescued, e.Row)
		}
	}
	d.fitter.ResolveHits(func(h fit.Hit) bool {
		found, stays := h.Finding(), v.Fates[h.Row].Stays()
		if stays && found.Reason.InRate() && !found.Dropped {
			rescued = append(rescued, h.Row)
		}
		// A condition saw a null where the file has a value, which may be why the row is left out.
		if !stays && found.Reason != rescue.Rounded && found.Reason != rescue.RepeatedKey {
			if subject := s.shaper.LeftOutFor(h.Row, found.Column); subject != "" {
				note(h.Row, fit.Finding{
					Cause:   fmt.Sprintf("a value that did not go into %s (%s)", found.Column, found.Reason),
					Finding: rescue.Finding{Column: subject, Example: found.Example, Flag: found.Flag, Dropped: true},
				})
			}
		}
		return stays
	})
	slices.Sort(rescued)
	u.RescuedRows += int64(len(slices.Compact(rescued)))
}

type subjectRow struct {
	subject string
	row     int
}

// countExprError counts a row in the unit's finding for a column or a condition. The first such row gives it its example.
func (d *decoder) countExprError(f fit.Finding) {
	u := d.unit
	f.Reason = rescue.ExpressionError
	at := slices.IndexFunc(u.Findings, func(have fit.Finding) bool { return have.Reason == f.Reason && have.Column == f.Column })
	if at < 0 {
		at, u.Findings = len(u.Findings), append(u.Findings, f)
	}
	u.Findings[at].Rows++
}
