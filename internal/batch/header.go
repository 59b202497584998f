package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/rows/fit"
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
	if d.member != "" {
		f.holdsMembers.Store(true)
	}
	switch {
	case d.peek:
		return d.compareMembers(cells)
	case !d.config.Options.Format.Header:
		return d.nameCells(headed, cells)
	}
	if err := d.judgeHeader(f, cells, d.layout.table); err != nil {
		return err
	}
	if f.unrelated.Load() {
		d.unit.notice("the header has no name that the table knows, so its columns are all new; check --sep, and that the file belongs to this table")
	}
	return nil
}

// judgeHeader takes a header for a row if it has no known name and as many cells as there are columns,
// or if it looks like data and has few known names, since a value such as "type" may be one by chance.
func (j *job) judgeHeader(f *file, cells []string, known schema.Type) error {
	shared := 0
	for _, name := range cells {
		if !grid.IsMadeUp(name) && (j.knows(known, name) || j.knows(j.given, name)) {
			if shared++; 2*shared >= len(cells) || shared == 1 && !grid.LooksLikeData(cells) {
				return nil
			}
		}
	}
	columns := j.cellColumns(known)
	if len(cells) == 0 || len(columns) == 0 {
		return nil
	}
	// Where the columns look like data, it is their file that had lost its header, or all have dates for names.
	asWide := len(cells) == len(columns)
	if isRow := shared == 0 && (asWide || grid.LooksLikeData(cells)) || shared > 0 && (asWide || grid.IsValue([]byte(cells[0]))); isRow && !grid.LooksLikeData(columns) {
		return j.headerless(f, asWide)
	}
	if shared == 0 {
		f.unrelated.Store(true)
	}
	return nil
}

// compareMembers judges an archive's members by each other, while there are no columns yet. Either may be the one that has lost its header.
func (d *decoder) compareMembers(cells []string) error {
	u := d.unit
	if d.member == "" || len(cells) == 0 || !d.config.Options.Format.Header {
		return nil
	}
	if u.firstHeader == nil {
		u.firstHeader = cells
		return nil
	}
	if d.judgeHeader(u.file, cells, withNames(schema.StructOf(), u.firstHeader)) != nil || d.judgeHeader(u.file, u.firstHeader, withNames(schema.StructOf(), cells)) != nil {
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

func (d *decoder) nameCells(headed format.Headed, cells []string) error {
	o, columns := d.config.Options.Schema, d.cellColumns(d.table)
	switch {
	case len(cells) == 0:
	case d.knows(d.layout.table, grid.MadeUp(len(cells))):
		d.unit.notice("the file's rows have fewer cells than those of other files, and there is no header to say which are missing; check that it is whole")
	case o.Pinned != "" || len(columns) == 0 || slices.ContainsFunc(cells, func(name string) bool { return d.knows(d.table, name) }):
		// The options name the cells, or the table knows them by position.
	case len(o.ExcludeColumns) > 0:
		return errors.New("with no header, the cells that --exclude-columns is to keep out can't be found by name; " +
			"write the file again with a header, or add their positions to --exclude-columns, where _c0 is the first cell")
	case len(columns) == len(cells):
		headed.NameCells(columns)
	}
	return nil
}

// headerless quotes none of the row, which may hold what --exclude-columns is to keep out.
func (j *job) headerless(f *file, asWide bool) error {
	o := j.config.Options.Schema
	advice := "write the file again with one. Under --header=false and silt replay, its cells would be named _c0, _c1..."
	switch {
	case f.holdsMembers.Load():
		advice = "write the archive again with one. Under --header=false and silt replay, its other members' headers would be rows"
	case asWide && o.Pinned != "":
		advice = "to read its cells into the columns of --schema, in their order: " + replay(f, "--header=false")
	case asWide && len(o.ExcludeColumns) == 0:
		advice = "to read its cells into the table's columns, in their order: " + replay(f, "--header=false")
	}
	return fmt.Errorf("the first row is likely data, since it does not have the names that the table knows. "+
		"If it is a header after all, name its columns in --schema-hints, --rename or --schema, and replay the file. If there is no header, %s", advice)
}

// failHeaderless is checkHeader for the files that a first schema is guessed from, which have only each other to go by.
func (j *job) failHeaderless(peeked []*file) {
	if !j.kind.Traits.FoldNames || !j.config.Options.Format.Header {
		return
	}
	peeked = filter(peeked, func(f *file) bool { return f.loaded() && f.shape != nil })
	// The headers that look like names go first, and of those the one that most files have.
	spelled := func(f *file) string { return strings.ToLower(strings.Join(fieldNames(f.shape), "\n")) }
	votes := map[string]int{}
	for _, f := range peeked {
		if !grid.LooksLikeData(fieldNames(f.shape)) {
			votes[spelled(f)]++
		}
	}
	slices.SortStableFunc(peeked, func(a, b *file) int { return votes[spelled(b)] - votes[spelled(a)] })
	known := schema.StructOf()
	for _, f := range peeked {
		if err := j.judgeHeader(f, fieldNames(f.shape), known); err != nil {
			f.reading = reading{status: Failed, err: err}
		} else {
			known = withNames(known, fieldNames(f.shape))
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
