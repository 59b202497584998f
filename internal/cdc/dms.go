package cdc

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

const (
	// dmsOp is the column in which DMS says what happened to a row.
	dmsOp     = "Op"
	dmsInsert = "I"
	// dmsTime is how DMS spells the column of TimestampColumnName.
	dmsTime = "2006-01-02 15:04:05.000000"
)

func isDMSOp(text string) bool { return text == dmsInsert || text == "U" || text == "D" }

// dms is the format of AWS DMS's files, and the reader of its current one.
type dms struct {
	source
	row  row
	own  schema.Type
	keys []key
	// positional is set for CSV without a header. It names the cells after any Op.
	positional []string

	// Of the file in hand:
	file   change
	layout dmsLayout
	// otherFirstCell reports that some row has started with a cell other than I.
	otherFirstCell, sawRow bool
	// failure is one that Fill has met, and that Next returns.
	failure error
}

func newDMS(kind formats.Kind, o options.Options) (_ format.Format, err error) {
	d := &dms{row: row{hasPhase: hasPhase(o)}, own: Columns(o), keys: fieldKeys(o)}
	if kind.Name == "csv" && !o.Format.Header {
		if d.positional, err = positionalNames(o); err != nil {
			return nil, err
		}
	}
	// NULL is the default of DMS's CsvNullValue.
	o.Format.NullValue = cmp.Or(o.Format.NullValue, "NULL")
	d.format, err = kind.New(o)
	return d, err
}

func (d *dms) Open(in format.Input) (_ format.Reader, err error) {
	if d.file, err = dmsChangeOf(in.URL, d.row.hasPhase); err != nil {
		return nil, err
	}
	if d.Reader, err = d.format.Open(in); err != nil {
		return nil, err
	}
	d.otherFirstCell, d.sawRow, d.failure = false, false, nil
	if d.layout, err = d.findLayout(in.URL); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Split leaves a file without a header whole, since it may take all its rows to tell whether they start with Op.
func (d *dms) Split(in format.Input, size int64) ([]format.Part, error) {
	if d.positional != nil {
		return nil, nil
	}
	return d.source.Split(in, size)
}

// Declared implements format.Declarer.
func (d *dms) Declared() schema.Type {
	if len(d.layout.columns) == 0 {
		return schema.StructOf()
	}
	return schema.StructOf(slices.Concat(d.layout.columns, d.own.Fields)...)
}

func (d *dms) Next() (value.Value, error) {
	for d.failure == nil {
		record, err := d.Reader.Next()
		if err == io.EOF && d.layout.mayHaveOp && d.sawRow && !d.otherFirstCell {
			return nil, errOpInDoubt
		} else if err != nil {
			return nil, err
		}
		if d.positional == nil || !d.layout.isHeader(record) {
			return d.flatten(record)
		}
	}
	return nil, d.failure
}

func (d *dms) flatten(record value.Value) (value.Value, error) {
	if padder, ok := d.Reader.(format.Padder); ok {
		// Padded with nulls, a row that was cut short would wipe out values.
		if missing, text := padder.Padded(); missing != nil {
			return nil, &format.Corrupt{Text: text, Reason: "the row has fewer cells than the file's others, so it may have been cut short", Parsed: true}
		}
	}
	c, position := d.file, 0
	d.row.start()
	for field := range record.Items() {
		switch {
		case position == d.layout.op:
			c.op = field.Text()
		case position >= len(d.layout.names):
			// With cells to spare, some may have shifted, and the key with them.
			return nil, refuse(record, "the row has more cells than the file has columns; if a value has a separator or a line break, set Rfc4180 in DMS")
		default:
			d.row.Copy(d.layout.names[position], field)
		}
		if position == d.layout.op+1 && !c.fullLoad {
			c.at = commitTime(field, c.at)
		}
		position++
	}
	if !isDMSOp(string(c.op)) || c.fullLoad && string(c.op) != dmsInsert {
		return nil, refuse(record, d.badOp())
	}
	d.sawRow, d.otherFirstCell = true, d.otherFirstCell || string(record[1].Text) != dmsInsert
	return d.row.finish(c), nil
}

func (d *dms) badOp() string {
	if d.file.fullLoad {
		return "the row's Op is not I, as it always is in a full load; if Op is a column of the source table, have DMS rename it"
	}
	return "the row's Op is none of I, U and D"
}

// commitTime reads the field after Op, if it is spelled as DMS spells the column of TimestampColumnName.
func commitTime(field value.Value, otherwise time.Time) time.Time {
	if kind := field.Kind(); (kind == value.Text || kind == value.String) && len(field.Text()) == len(dmsTime) {
		if at, err := time.Parse(dmsTime, string(field.Text())); err == nil {
			return at
		}
	}
	return otherwise
}
