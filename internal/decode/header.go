package decode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// A file that has lost its header has its first row taken for one, and columns named after that row would stay for good.
// No file can tell this of itself, so its header is compared with the columns that other files have given the table.

// checkHeader fails a file whose header is likely a row. Under --header=false it names the cells as the table does, if it can.
func (d *decoder) checkHeader() error {
	headed, ok := d.reader.(format.Headed)
	if !ok {
		return nil
	}
	f, cells := d.unit.file, headed.CellNames()
	if err := d.checkLoneHeader(f, cells); err != nil {
		return err
	}
	switch {
	case d.Peek:
		return d.compareMembers(cells)
	case !d.Options.Format.Header:
		return d.nameCells(headed, cells)
	}
	unrelated, err := d.judgeHeader(f, d.member != "", cells, d.Known.Planned)
	if err != nil {
		return err
	}
	if d.unit.Unrelated = unrelated; unrelated || f.Unrelated {
		d.unit.notice("the header has no name that the table knows, so its columns are all new; check --sep, and that the file belongs to this table")
	}
	return nil
}

// checkLoneHeader is for a header that there are no columns to compare with. One that looks like data otherwise gets
// only a notice. Where fields are protected it fails its file, since their values would be stored in clear under other names.
func (p *Plan) checkLoneHeader(f *File, cells []string) error {
	o := p.Options.Schema
	if o.Protecting() == "" || !p.Options.Format.Header || len(p.cellColumns(p.Known.Planned)) > 0 || !grid.LooksLikeData(cells) ||
		slices.ContainsFunc(cells, func(name string) bool { return p.knows(p.Known.Given, name) }) {
		return nil
	}
	ifHeader := "name one of its columns in --schema-hints, and replay the file"
	if o.SingleVariantColumn != "" {
		ifHeader = "it has nothing to protect: " + replay(f, "--exclude-columns", "", "--hash-columns", "")
	}
	return fmt.Errorf("the first row looks like data, and has none of the names in %s. If there is no header, replay the file with --header=false, "+
		"and with the cells' positions in %[1]s, where _c0 is the first cell. If it is a header after all, %s", o.Protecting(), ifHeader)
}

// judgeHeader returns an error if a header is likely a data row, and reports unrelated if it is a header with no known name.
// With no known name, it is a row if it looks like data or has as many cells as there are columns. A few known names may
// be chance, as with the value "type": it must then look like data, and also be that wide or start with a value.
func (p *Plan) judgeHeader(f *File, inArchive bool, cells []string, known schema.Type) (unrelated bool, err error) {
	shared := 0
	for _, name := range cells {
		if !grid.IsMadeUp(name) && (p.knows(known, name) || p.knows(p.Known.Given, name)) {
			if shared++; 2*shared >= len(cells) || shared == 1 && !grid.LooksLikeData(cells) {
				return false, nil
			}
		}
	}
	columns := p.cellColumns(known)
	if len(cells) == 0 || len(columns) == 0 {
		return false, nil
	}
	// If the known names look like data themselves, don't blame this file: theirs had lost its header, or they are dates.
	asWide := len(cells) == len(columns)
	if isRow := shared == 0 && (asWide || grid.LooksLikeData(cells)) || shared > 0 && (asWide || grid.IsValue([]byte(cells[0]))); isRow && !grid.LooksLikeData(columns) {
		return false, p.headerless(f, inArchive, asWide)
	}
	return shared == 0, nil
}

// compareMembers compares each member's header with the first member's, while there are no columns yet. Either may be a data row.
func (d *decoder) compareMembers(cells []string) error {
	u := d.unit
	if d.member == "" || len(cells) == 0 || !d.Options.Format.Header {
		return nil
	}
	if u.firstHeader == nil {
		u.firstHeader = cells
		return nil
	}
	isRow := func(cells, header []string) bool {
		unrelated, err := d.judgeHeader(u.file, true, cells, withNames(schema.StructOf(), header))
		u.Unrelated = u.Unrelated || unrelated
		return err != nil
	}
	if isRow(cells, u.firstHeader) || isRow(u.firstHeader, cells) {
		return errors.New("its first row and that of the archive's first member have no names in common, so one of them has likely lost its header; " +
			"write the archive again, with a header in each member")
	}
	return nil
}

func withNames(t schema.Type, names []string) schema.Type {
	for _, name := range names {
		if t.Find(name) < 0 {
			t.Add(name, schema.Of(schema.String))
		}
	}
	return t
}

// knows reports whether a column or an option has a cell's name.
func (p *Plan) knows(columns schema.Type, name string) bool {
	is := func(other string) bool { return strings.EqualFold(other, name) }
	if slices.ContainsFunc(columns.Fields, func(f schema.Field) bool { return is(f.SourceName()) || slices.ContainsFunc(fieldmeta.Aliases(f), is) }) {
		return true
	}
	for _, r := range p.Options.Schema.Renames {
		if is(strings.Trim(r.From, "`")) || strings.EqualFold(r.From, schema.CleanName(name)) {
			return true
		}
	}
	return columns.Index(schema.CleanName(name)) >= 0 || p.Fit.Matches.Protects(name)
}

// cellColumns are the source's names for the columns that a file's cells fill.
func (p *Plan) cellColumns(t schema.Type) (columns []string) {
	for _, f := range t.Only(func(name string) bool { return !slices.Contains(p.Known.Folders, name) }).Fields {
		if !slices.ContainsFunc(p.Policy.Reserved, func(own string) bool { return strings.EqualFold(own, f.Name) }) {
			columns = append(columns, f.SourceName())
		}
	}
	return columns
}

func (d *decoder) nameCells(headed format.Headed, cells []string) error {
	o, columns := d.Options.Schema, d.cellColumns(d.Known.Committed)
	switch {
	case len(cells) == 0:
	case d.knows(d.Known.Planned, grid.MadeUp(len(cells))):
		d.unit.notice("the file's rows have fewer cells than those of other files, and there is no header to say which are missing; check that it is whole")
	case o.Pinned != "" || len(columns) == 0 || slices.ContainsFunc(cells, func(name string) bool { return d.knows(d.Known.Committed, name) }):
		// Keep the names: --schema gave them, the table has no columns yet, or it already has names such as _c0.
	case len(columns) == len(cells) && len(o.ExcludeColumns) == 0:
		// A hashed field, unlike an excluded one, has a column to be named by.
		headed.NameCells(columns)
	case o.Protecting() != "":
		return fmt.Errorf("with no header, the cells that %s names can't be found by name; "+
			"write the file again with a header, or add their positions to %[1]s, where _c0 is the first cell", o.Protecting())
	}
	return nil
}

// headerless is the error for a file that has lost its header. It quotes no cell, since one may be meant to be excluded or hashed.
func (p *Plan) headerless(f *File, inArchive, asWide bool) error {
	o := p.Options.Schema
	advice := "write the file again with one. Under --header=false and silt replay, its cells would be named _c0, _c1..."
	switch {
	case inArchive:
		advice = "write the archive again with one. Under --header=false and silt replay, its other members' headers would be rows"
	case asWide && o.Pinned != "":
		advice = "to read its cells into the columns of --schema, in their order: " + replay(f, "--header=false")
	case asWide && len(o.ExcludeColumns) == 0:
		advice = "to read its cells into the table's columns, in their order: " + replay(f, "--header=false")
	}
	return fmt.Errorf("the first row is likely data, since it does not have the names that the table knows. "+
		"If it is a header after all, name its columns in --schema-hints, --rename or --schema, and replay the file. If there is no header, %s", advice)
}

func fieldNames(shape *evolve.Shape) []string {
	names := make([]string, len(shape.Fields))
	for i, f := range shape.Fields {
		names[i] = f.Name
	}
	return names
}

// compareHeaders is checkHeader for the files that a first schema is guessed from, which have only each other to go by.
func (p *Plan) compareHeaders(files []File, readings []*Reading) {
	// FoldNames stands here for the formats that have a header row.
	if !p.Format.Traits.FoldNames || !p.Options.Format.Header {
		return
	}
	// Judge the most common header first, and those that look like data last. Each is compared with the ones accepted before it.
	var order []int
	spelled, votes := map[int]string{}, map[string]int{}
	for i, r := range readings {
		if r.Status == Loaded && r.Shape != nil {
			order, spelled[i] = append(order, i), strings.ToLower(strings.Join(fieldNames(r.Shape), "\n"))
			if !grid.LooksLikeData(fieldNames(r.Shape)) {
				votes[spelled[i]]++
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return votes[spelled[b]] - votes[spelled[a]] })
	known := schema.StructOf()
	for _, i := range order {
		r := readings[i]
		if unrelated, err := p.judgeHeader(&files[i], r.Members.read > 0, fieldNames(r.Shape), known); err != nil {
			*r = Reading{Status: Failed, Err: err}
		} else {
			r.Unrelated, known = r.Unrelated || unrelated, withNames(known, fieldNames(r.Shape))
		}
	}
}
