package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/evolve"
	"github.com/silt/silt/internal/fit"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/schema"
)

// A file that has lost its header has its first row taken for one, and columns named after that row would stay for good.
// No file can tell this of itself, so its header is compared with the columns that other files have given the table.

// checkHeader fails a file whose header is likely a row. Under --header=false it names the cells as the table does, if it can.
func (d *decoder) checkHeader() error {
	headed, ok := d.reader.(format.Headed)
	if !ok || d.peek {
		return nil
	}
	cells := headed.CellNames()
	if !d.config.Options.Format.Header {
		d.nameCells(headed, cells)
		return nil
	}
	f := d.unit.file
	if !d.knowsAny(d.layout.table, cells) {
		if err := d.judgeStranger(f, cells, d.cellColumns(d.layout.table)); err != nil {
			return err
		}
	}
	if f.unrelated.Load() {
		d.unit.notice("the header has no name that the table knows, so its columns are all new; check --sep, and that the file belongs to this table")
	}
	return nil
}

// judgeStranger deals with a header that shares no name with the columns. It is a row if it has as many cells, or looks like data.
func (j *job) judgeStranger(f *file, cells, columns []string) error {
	if len(cells) == 0 || len(columns) == 0 {
		return nil
	}
	// Where the columns look like data, it is their file that had lost its header.
	if asWide := len(cells) == len(columns); !grid.LooksLikeData(columns) && (asWide || grid.LooksLikeData(cells)) {
		return j.headerless(f, asWide)
	}
	f.unrelated.Store(true)
	return nil
}

func (j *job) knowsAny(columns schema.Type, cells []string) bool {
	return slices.ContainsFunc(cells, func(name string) bool { return !grid.IsMadeUp(name) && j.knows(columns, name) })
}

// knows reports whether a column or an option has a cell's name.
func (j *job) knows(columns schema.Type, name string) bool {
	is := func(other string) bool { return strings.EqualFold(other, name) }
	if slices.ContainsFunc(columns.Fields, func(f schema.Field) bool { return is(f.SourceName()) || slices.ContainsFunc(f.Aliases(), is) }) {
		return true
	}
	for _, r := range j.config.Options.Schema.Renames {
		if is(strings.Trim(r.From, "`")) || strings.EqualFold(r.From, schema.CleanName(name)) {
			return true
		}
	}
	return columns.Index(schema.CleanName(name)) >= 0 || j.matches.Excludes(name)
}

// cellColumns are the source's names for the columns that a file's cells fill.
func (j *job) cellColumns(t schema.Type) (columns []string) {
	for _, f := range evolve.Only(t, func(name string) bool { return !slices.Contains(j.readFolders(), name) }).Fields {
		if !slices.ContainsFunc(j.policy.Reserved, func(own string) bool { return strings.EqualFold(own, f.Name) }) {
			columns = append(columns, f.SourceName())
		}
	}
	return columns
}

// mayNameByTable is false where the options name cells by position, or leave out one whose position the table does not show.
func (j *job) mayNameByTable() bool {
	o := j.config.Options.Schema
	return o.Pinned == "" && len(o.ExcludeColumns) == 0
}

func (d *decoder) nameCells(headed format.Headed, cells []string) {
	switch {
	case len(cells) == 0:
	case d.knows(d.layout.table, grid.MadeUp(len(cells))):
		d.unit.notice("the file's rows have fewer cells than those of other files, and there is no header to say which are missing; check that it is whole")
	case d.mayNameByTable() && !slices.ContainsFunc(cells, func(name string) bool { return d.knows(d.table, name) }):
		if columns := d.cellColumns(d.table); len(columns) == len(cells) {
			headed.NameCells(columns)
		}
	}
}

// headerless quotes none of the row, which may hold what --exclude-columns is to keep out.
func (j *job) headerless(f *file, asWide bool) error {
	advice := "write the file again with one. Under --header=false and silt replay, its cells would be named _c0, _c1..."
	switch {
	case asWide && j.config.Options.Schema.Pinned != "":
		advice = "to read its cells into the columns of --schema, in their order: " + replay(f, "--header=false")
	case asWide && j.mayNameByTable():
		advice = "to read its cells into the table's columns, in their order: " + replay(f, "--header=false")
	}
	return fmt.Errorf("the first row has no name that the table knows, so it is likely data. "+
		"If it is a header after all, name one of its columns in --schema-hints, --rename or --schema, and replay the file. If there is no header, %s", advice)
}

// failHeaderless is checkHeader for the files that a first schema is guessed from, which have only each other to go by.
func (j *job) failHeaderless(peeked []*file) {
	if !j.kind.Traits.FoldNames || !j.config.Options.Format.Header {
		return
	}
	peeked = filter(peeked, func(f *file) bool { return f.loaded() && f.shape != nil })
	// The headers that look like names go first.
	isData := func(f *file) bool { return grid.LooksLikeData(fieldNames(f.shape)) }
	peeked = append(filter(peeked, func(f *file) bool { return !isData(f) }), filter(peeked, isData)...)
	known := schema.StructOf()
	for _, f := range peeked {
		cells := fieldNames(f.shape)
		if !j.knowsAny(known, cells) && !j.knowsAny(j.given, cells) {
			if err := j.judgeStranger(f, cells, j.cellColumns(known)); err != nil {
				f.reading = reading{status: Failed, err: err}
				continue
			}
		}
		for _, name := range cells {
			if known.Find(name) < 0 {
				known.Add(name, schema.Of(schema.String))
			}
		}
	}
}

func fieldNames(shape *fit.Shape) []string {
	names := make([]string, len(shape.Fields))
	for i, f := range shape.Fields {
		names[i] = f.Name
	}
	return names
}
