package decode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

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
	case u.CorruptReason == format.ArrayRecord && len(d.Options.Schema.ExcludeColumns) == 0:
		advice = "To load each line whole, in the column value (if all files are like it, give the load the same flag): " + replay(u.file, "--format", "text")
	}
	return fmt.Errorf("nothing in the file parses as %s (%s); in the first, %s. %s", d.Format.Name, display.Count(d.flaws.unparsed, "record"), u.CorruptReason, advice)
}

func replay(f *File, flags ...string) string {
	return display.Command(append([]string{"silt", "replay", "TABLE", stores.EscapeGlob(f.URL)}, flags...)...)
}

// shortRow counts a row that was padded with nulls. It reports false if the row is not to be kept.
func (d *decoder) shortRow(ctx context.Context, missing, text []byte) (keep bool, err error) {
	if d.Options.Format.Mode == options.FailFast {
		return d.malformed(ctx, "the row ends before its cell for "+string(missing), spelling.Text(string(text)))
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
