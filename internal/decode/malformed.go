package decode

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/storage"
)

// readRecord takes one record the general way.
func (d *decoder) readRecord(uploads context.Context) error {
	record, err := d.reader.Next()
	if err != nil {
		if corrupt, ok := errors.AsType[*format.Corrupt](err); ok {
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
	withheld := len(d.Options.Schema.ExcludeColumns) > 0
	if withheld {
		if !d.knowsLine() {
			return format.ErrBadSplit
		}
		text = fmt.Sprintf("(line %d, withheld by --exclude-columns)", d.reader.Line())
	}
	reason := c.Reason
	if c.Spreads {
		reason += ", and since the next record could not be found, " + display.Count(len(c.Text), "byte") + " went with it"
	}
	keep, err := d.malformed(ctx, reason, text)
	if err != nil {
		return err
	}
	kept := keep && d.fitter.CorruptRow([]byte(text))
	if keep {
		d.flaws.rows++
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
		d.rows.Truncate(d.rows.Rows - 1)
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
	if err := d.bad.write(ctx, d.BadRecords, u.file, badRecord{1, spelling.Path(u.file.URL), d.member, d.reader.Line(), reason, text}); err != nil {
		return false, fatal{err}
	}
	return false, nil
}

// badRecord is one line of a file under --bad-records-path.
type badRecord struct {
	FormatVersion int    `json:"format_version"`
	Path          string `json:"path"`
	Member        string `json:"member,omitempty"`
	Line          int64  `json:"line"`
	Reason        string `json:"reason"`
	Record        string `json:"record"`
}

// badRecords files one source file's malformed records. The name comes from the
// file and its version, so a batch that is tried again files nothing twice.
type badRecords struct {
	upload  storage.Writer
	encoder *json.Encoder
}

func (b *badRecords) write(ctx context.Context, store storage.Store, f *File, record badRecord) (err error) {
	if b.upload == nil {
		name := sha256.Sum256([]byte(f.URL + "\n" + f.Version))
		if b.upload, err = store.NewWriter(ctx, fmt.Sprintf("bad_records/%x.json", name[:16])); err != nil {
			return fmt.Errorf("writing to --bad-records-path: %w", err)
		}
		b.encoder = json.NewEncoder(b.upload)
		b.encoder.SetEscapeHTML(false)
	}
	return b.encoder.Encode(record)
}

func (b *badRecords) abort() {
	if b.upload != nil {
		b.upload.Abort()
	}
}

func (b *badRecords) close() error {
	if b.upload == nil {
		return nil
	}
	return b.upload.Close()
}
