package decode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// readRecord takes one record the general way.
func (d *decoder) readRecord(uploads context.Context) error {
	record, err := d.reader.Next()
	if err != nil {
		if corrupt, ok := errors.AsType[*format.Corrupt](err); ok {
			if corrupt.Parsed {
				d.flaws.parsed++
			}
			return d.corrupt(uploads, corrupt)
		}
		return err
	}
	d.flaws.parsed++
	if padder, ok := d.reader.(format.Padder); ok {
		if missing, text := padder.Padded(); missing != nil {
			if keep, err := d.shortRow(uploads, missing, text); !keep {
				return err
			}
		}
	}
	if column := d.fitter.Row(record); column != "" {
		return d.misfit(uploads, record, column)
	}
	return nil
}

// corrupt deals with a record that did not parse.
func (d *decoder) corrupt(ctx context.Context, c *format.Corrupt) error {
	u := d.unit
	d.flaws.unparsed++
	text := spelling.Text(string(c.Text))
	if flag := d.Options.Schema.Protecting(); flag != "" {
		if !d.knowsLine() {
			return format.ErrBadSplit
		}
		text = fmt.Sprintf("(line %d, withheld by %s)", d.reader.Line(), flag)
	}
	reason := c.Reason
	if c.Spreads {
		reason += ", and since the next record could not be found, " + display.Count(len(c.Text), "byte") + " went with it"
	}
	keep, err := d.malformed(ctx, reason, text)
	if err != nil {
		return err
	}
	if keep && d.Shaping.Keyed() && !d.Peek {
		return d.refuseCorrupt(reason)
	}
	kept := keep && d.fitter.CorruptRow([]byte(text))
	if keep {
		if d.flaws.rows++; d.shaping != nil {
			d.shaping.unparsed = append(d.shaping.unparsed, d.fitted.Rows-1)
		}
	}
	f := d.finding(rescue.Corrupt)
	// The finding shows the first corrupt record, unless a later one has swallowed more of the text after it (Corrupt.Spreads).
	if f.Rows++; f.Rows == 1 || c.Spreads && len(c.Text) > d.flaws.spread {
		f.Line, f.Column, f.Example = d.reader.Line(), rescue.CorruptRecordKey, fit.Example(value.AppendQuoted(nil, []byte(text)))
		f.Dropped, u.CorruptReason = !kept && d.BadRecords == nil, reason
		if c.Reason == input.NotUTF8 {
			f.Flag = "--encoding"
		}
		if c.Spreads {
			d.flaws.spread = len(c.Text)
		}
	}
	return nil
}

// misfit treats the row just appended as malformed: one of its values did not fit, and there is no rescue column to keep it.
func (d *decoder) misfit(ctx context.Context, record value.Value, column string) error {
	var text []byte
	if d.BadRecords != nil {
		text = d.fitter.Visible(record).AppendJSON(nil)
	}
	keep, err := d.malformed(ctx, "the value of "+column+" does not fit its column, and there is no --rescued-data-column to keep it in", string(text))
	if !keep {
		d.fitter.DropLastRow()
	} else if d.shaping != nil {
		d.shaping.misfits = append(d.shaping.misfits, d.fitted.Rows-1)
	}
	return err
}

// knowsLine is false in a part whose place in the file is not known yet.
func (d *decoder) knowsLine() bool { return d.unit.part == nil || d.unit.part.Start == 0 }

// malformed applies --mode and --bad-records-path to a record, and says whether it keeps a row.
func (d *decoder) malformed(ctx context.Context, reason, text string) (keep bool, err error) {
	u, mode := d.unit, d.Options.Format.Mode
	u.CorruptRows++
	files := d.BadRecords != nil
	switch {
	case !files && mode != options.FailFast:
		return mode == options.Permissive, nil
	case !d.Writes || !u.file.Wanted:
		return false, nil
	case u.part != nil:
		// Read the file again whole: in a part the line number is unknown, and a bad split may be what broke the record.
		return false, format.ErrBadSplit
	case !files:
		return false, refusal.Errorf("%s line %d: %s. --mode FAILFAST stops here: mend or remove the file, or keep such records with --mode PERMISSIVE",
			u.file.URL, d.reader.Line(), reason)
	}
	if err := d.fileBadRecord(ctx, badRecord{Line: d.reader.Line(), Reason: reason, Record: text}); err != nil {
		return false, fatal{err}
	}
	return false, nil
}

// flaws counts what was wrong with the records of the unit in hand.
type flaws struct {
	// unparsed counts the records that did not parse, and parsed those that the general path took.
	unparsed, parsed int64
	// rows counts the rows that were appended for unparsed records.
	rows int64
	// spread is the length of the longest corrupt text that may hold other records.
	spread int
}

// checkRecords fails a file in which no record parses, since that points to the wrong format or encoding.
// A file whose header row was read, or that was read only up to a row limit, is let through.
func (d *decoder) checkRecords() error {
	u := d.unit
	_, headed := d.reader.(format.Headed)
	switch f := d.flaws; {
	case f.unparsed == 0 || f.parsed > 0 || u.Rows > f.rows || u.file.RowLimit >= 0 || headed && d.Options.Format.Header:
		return nil
	case u.part != nil:
		return format.ErrBadSplit // The other parts may be better.
	}
	advice := "Check --format, and that the file is whole"
	switch {
	case d.member != "":
		// A flag would apply to the archive's other members too.
	case u.CorruptReason == input.NotUTF8:
		advice = "If it is Western European text (give the load the same flag): " + replay(u.file, "--encoding", "windows-1252")
	case u.CorruptReason == format.ArrayRecord && d.Options.Schema.Protecting() == "":
		advice = "To load each line whole, in the column value (if all files are like it, give the load the same flag): " + replay(u.file, "--format", "text")
	}
	return fmt.Errorf("nothing in the file parses as %s (%s); in the first, %s. %s", d.Format.Name, display.Count(d.flaws.unparsed, "record"), u.CorruptReason, advice)
}

func replay(f *File, flags ...string) string {
	return display.Command(append([]string{"silt", "replay", "TABLE", stores.EscapeGlob(f.URL)}, flags...)...)
}

// shortRow counts a row that was padded with nulls. It reports false if the row is not to be kept.
func (d *decoder) shortRow(ctx context.Context, missing, text []byte) (keep bool, err error) {
	if unclear := d.lacksDeleteCell(missing); unclear || d.Options.Format.Mode == options.FailFast {
		reason := "the row ends before its cell for " + string(missing)
		if keep, err = d.malformed(ctx, reason, spelling.Text(string(text))); keep && unclear {
			return false, d.refuseCorrupt(reason + ", so it may be a delete that was cut short")
		}
		return keep, err
	}
	f := d.finding(rescue.ShortRow)
	if f.Rows++; f.Rows == 1 {
		f.Column, f.Example = schema.FormatPath([]string{string(missing)}), fit.Example(value.AppendQuoted(nil, text))
	}
	return true, nil
}

// finding returns the unit's one finding for a reason that concerns whole records, and starts it if need be.
func (d *decoder) finding(reason rescue.Reason) *fit.Finding {
	u := d.unit
	at := slices.IndexFunc(u.Findings, func(f fit.Finding) bool { return f.Reason == reason })
	if at < 0 {
		at, u.Findings = len(u.Findings), append(u.Findings, fit.Finding{Line: d.reader.Line(), Finding: rescue.Finding{Reason: reason}})
	}
	return &u.Findings[at]
}

// checkRequired fails the file if one of the rows just read has a null in a NOT NULL column.
func (d *decoder) checkRequired(rows int) error {
	err := d.fitter.CheckRequired(rows)
	if err == nil {
		return nil
	}
	null, _ := errors.AsType[*fit.NullError](err)
	switch {
	case !d.knowsLine():
		return format.ErrBadSplit
	case null.Corrupt:
		return fmt.Errorf("line %d: the record is corrupt, and its row would be null in column %s, which is NOT NULL: "+
			"mend the file, or set such records aside with --bad-records-path or --mode DROPMALFORMED", d.reader.Line(), null.Column)
	}
	where := fmt.Sprintf("line %d", d.reader.Line())
	if rows > 1 {
		// A fast path reads many rows at once, and keeps no account of their lines.
		where = fmt.Sprintf("row %d", d.unit.Rows-int64(null.RowsAfter))
	}
	return fmt.Errorf("%s: %w: mend the file, or drop the constraint", where, err)
}
