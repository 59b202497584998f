package cdc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// dmsLayout says what each field of a file's records is. A full load has Op only with IncludeOpForFullLoad, so positions differ between files.
type dmsLayout struct {
	// op is the position of Op, or -1.
	op int
	// names has one for each position, and columns one for each but Op's.
	names   [][]byte
	columns []schema.Field
	// mayHaveOp marks a full load without a header that is taken to have no Op. It may have that, and lack a column that was added later.
	mayHaveOp bool
	// renamed reports that some name is not the one that the format gave.
	renamed bool
}

const headerAdvice = "DMS writes a header only with AddColumnName. Set that, or give --header=false and the table's columns, in their order, in --schema"

var errOpInDoubt = errors.New("every row starts with I, and with no header that may be DMS's Op or the first column of --schema. " +
	"If it is Op, the file has one column fewer than --schema: replay it with a --schema of its own columns. If not, set AddColumnName in DMS")

// misread is an error that is likely the options' fault. If every file has it, a first load stops and records none as failed.
type misread struct{ error }

func (misread) Is(target error) bool { return target == format.ErrNoRecords }

// positionalNames are the columns of --schema that cells fill.
func positionalNames(o options.Options) (names []string, err error) {
	if o.Schema.Pinned == "" {
		return nil, errors.New("--cdc dms with --header=false needs --schema, with the table's columns in their order, " +
			"because only some of DMS's files start with Op. Or set AddColumnName in DMS")
	}
	pinned, err := schema.ParseDDL(o.Schema.Pinned)
	for i, f := range pinned.Fields {
		if i == 0 && f.Name == dmsOp {
			return nil, errors.New("--cdc dms finds Op itself, and stores it as " + opColumn + ": leave it out of --schema")
		}
		isFact := slices.ContainsFunc(o.Schema.MetadataColumns, func(c options.MetadataColumn) bool { return c.Name == f.Name })
		if !isFact && Columns(o).Index(f.Name) < 0 && f.Name != o.Schema.RescuedDataColumn && f.Name != rescue.CorruptRecordKey {
			names = append(names, f.SourceName())
		}
	}
	return names, err
}

func (d *dms) findLayout(url string) (dmsLayout, error) {
	fields := slices.Clone(d.Reader.(format.Declarer).Declared().Fields)
	headed, isCSV := d.Reader.(grid.Spelled)
	if isCSV && len(headed.CellNames()) == 0 {
		return dmsLayout{}, nil // The file is empty.
	} else if d.positional != nil {
		return d.layoutByPosition(len(fields))
	}
	op, renamed := slices.IndexFunc(fields, func(f schema.Field) bool { return f.SourceName() == dmsOp }), false
	if op < 0 && !d.file.fullLoad && len(fields) > 0 && strings.EqualFold(fields[0].Name, dmsOp) {
		op = 0
	}
	if isCSV {
		if err := d.checkHeader(headed.CellNames(), op, url); err != nil {
			return dmsLayout{}, misread{err}
		}
		// A source column named op is op_2 beside Op, and would be another column than in a full load.
		for i, spelled := range headed.Spellings()[:len(fields)] {
			if op >= 0 && i != op && strings.EqualFold(string(spelled), dmsOp) {
				fields[i].Name, renamed = string(spelled), true
			}
		}
	}
	if op < 0 && !d.file.fullLoad {
		return dmsLayout{}, errors.New("the file has changes, and no column Op to say which are deletes. " +
			"If DMS has CdcInsertsOnly, set IncludeOpForFullLoad too, or load the files without --cdc")
	}
	l := newLayout(fields, op)
	l.renamed = renamed
	return l, nil
}

func newLayout(fields []schema.Field, op int) dmsLayout {
	l := dmsLayout{op: op}
	for i, f := range fields {
		if l.names = append(l.names, []byte(f.SourceName())); i != op {
			l.columns = append(l.columns, f)
		}
	}
	return l
}

// checkHeader fails a file whose first row is no header. It quotes no cell, since one may be meant to be excluded or hashed.
func (d *dms) checkHeader(cells []string, op int, url string) error {
	if op >= 0 {
		return nil
	}
	missing := slices.IndexFunc(d.keys, func(k key) bool { return !slices.ContainsFunc(cells, k.goesBy) && !strings.Contains(url, "/"+k[0]+"=") })
	switch namesKeys := len(d.keys) > 0 && missing < 0; {
	case !namesKeys && (isDMSOp(cells[0]) || grid.LooksLikeData(cells)):
		return errors.New("the first row is data, and not a header. " + headerAdvice)
	case missing >= 0:
		return fmt.Errorf("the first row does not name the key %s. If it is a header, check --keys and --sep. If not: %s", d.keys[missing][0], headerAdvice)
	}
	return nil
}

// layoutByPosition takes only files of just the width of --schema, since any other's cells could be in the wrong columns.
func (d *dms) layoutByPosition(width int) (dmsLayout, error) {
	names, op := d.positional, -1
	if !d.file.fullLoad || width == len(names)+1 {
		names, op = append([]string{dmsOp}, names...), 0
	}
	if width != len(names) {
		return dmsLayout{}, misread{fmt.Errorf("the rows have %d cells, for Op, which a full load may lack, and the %d columns of --schema. With no header the cells can't be named: "+
			"give --schema just the file's columns, in their order, with that of any TimestampColumnName first, and replay the file. Or set AddColumnName in DMS", width, len(d.positional))}
	}
	fields := make([]schema.Field, width)
	for i, name := range names {
		fields[i].Name = name
	}
	l := newLayout(fields, op)
	l.mayHaveOp, l.renamed = op < 0, true
	return l, nil
}

// isHeader reports a row that only spells the names, as the first does once AddColumnName has been set.
func (l dmsLayout) isHeader(record value.Value) bool {
	return slices.EqualFunc(record[1:], l.names, func(cell value.Node, name []byte) bool { return sameName(string(cell.Text), string(name)) })
}
