package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// explain says what happened to the values and what to do.
func (b *batch) explain(w *warning) string {
	fate := "rescued"
	if w.Dropped {
		fate = "dropped"
	} else if w.Reason == rescue.Corrupt && b.config.BadRecords != nil {
		fate = "filed under --bad-records-path"
	}
	fate += " (" + display.Count(w.Rows, "row") + ")."
	var what string
	switch w.Reason {
	case rescue.TypeMismatch:
		what = fmt.Sprintf("%s does not fit %s, which is %s, so it was", w.Example, w.Column, w.ColumnType)
	case rescue.Rounded:
		what = fmt.Sprintf("%s is stored in %s as the nearest %s, and its own spelling was", w.Example, w.Column, w.ColumnType)
		if w.ColumnType == schema.Of(schema.Variant).String() {
			what = fmt.Sprintf("%s is stored in %s with a number rounded, and its own spelling was", w.Example, w.Column)
		}
	case rescue.NewColumn:
		what = w.Column + " has no column, so it was"
	case rescue.CaseMismatch:
		what = w.Column + " is spelled in another case, so it was"
	case rescue.RepeatedKey:
		what = w.Column + " has more than one value in a record, and the others were"
	case rescue.EmptyObject:
		what = w.Column + " is an empty object with no column yet, so it was"
	case rescue.NotJSON:
		what = fmt.Sprintf("%s in %s is not JSON, or nests more deeply than --max-depth, so --parse-json could not read it and it was", w.Example, w.Column)
	case rescue.Surplus:
		what, fate = "a row has more cells than the header, so the rest, from "+w.Column+", were", fate+" Check --sep and --quote."
	case rescue.NotAsFolder:
		what = w.Column + " differs from the key=value folder of that name, so the record's value was"
	case rescue.OverLimit:
		return b.explainLimit(w, fate)
	case rescue.ShortRow:
		return explainShortRows(w)
	case rescue.Corrupt:
		what = w.first.CorruptReason + ". Such records are corrupt, and their text was"
	}
	return what + " " + fate + flagRemedy(w) + b.columnRemedy(w)
}

// flagRemedy names the flag under which a load would read such values.
func flagRemedy(w *warning) string {
	words, complete := advice.FlagWords(w.Flag)
	switch {
	case w.Castable:
		return " To convert such values: --cast."
	case w.Flag == "" || w.Reason == rescue.Corrupt:
		return ""
	case complete:
		return " To load such values: " + display.Command(words...) + "."
	}
	return " To load such values: " + w.Flag + " with their pattern."
}

// columnRemedy says how the values can get a place in the table.
func (b *batch) columnRemedy(w *warning) string {
	flags, complete := advice.FlagWords(w.Flag)
	switch {
	case w.RenamedFrom != "":
		return fmt.Sprintf(" It is a likely rename of %s: %s.", w.RenamedFrom, display.Command("--rename", w.Column+"="+w.RenamedFrom))
	case w.Dropped && w.Reason == rescue.Corrupt && b.config.Options.Format.Mode == options.DropMalformed:
		// The mode drops them whatever columns there are.
		return ""
	case w.Dropped:
		return " To keep them: --rescued-data-column _rescued_data."
	case b.computed.Has(w.Column) && w.Reason == rescue.NewColumn:
		return " A computed column has its name. To give it another: " + display.Command(advice.RenameAside(w.Column)...) + "."
	case slices.ContainsFunc(b.request.Table.Rules, func(r rule.Rule) bool { return r.Kind == rule.Generated && r.Name == w.Column }):
		return " The column has the value that the table generates."
	case b.computed.Replace(w.Column) && w.Type != "" && w.Type != w.ColumnType:
		return " To read them for --column, add " + display.Command(w.Column+" "+w.Type) + " to --schema-hints, or change it in --schema, and replay the files."
	case b.computed.Replace(w.Column):
		return ""
	// Where a flag reads the values, the column need not become text for their sake.
	case complete && w.Reason == rescue.TypeMismatch && !w.Castable && !slices.Contains(b.layout.partitionBy, w.Column):
		return " To move these into the column: " + retype(w.Column, w.ColumnType, flags...)
	case b.isFixedByPartitions(w):
		return " " + advice.NewTableFor(w.Column, w.Type) + "."
	case w.Type != "" && w.Type != w.ColumnType:
		return " To give them a column that fits: " + retype(w.Column, w.Type)
	}
	return ""
}

func (b *batch) isFixedByPartitions(w *warning) bool {
	from, fromErr := schema.ParseType(w.ColumnType)
	to, toErr := schema.ParseType(w.Type)
	return fromErr == nil && toErr == nil && b.dialect().ForbidsRetype(b.layout.partitionBy, w.Column, from, to)
}

func (b *batch) explainLimit(w *warning, fate string) string {
	o := b.config.Options.Schema
	evolves := o.Evolution != options.RescueNewColumns && o.Evolution != options.NoEvolution
	switch {
	case w.Type == "" && evolves:
		return fmt.Sprintf("the table may have no more than %d columns, so further fields were %s Raise --max-columns, or leave fields out with --exclude-columns. "+
			"Keys that are really data are best sent inside one object, which can be a MAP.", o.MaxColumns, fate)
	case w.Type == "":
		return "more fields have no column than can be named here, so they were " + fate
	}
	what := fmt.Sprintf("more new keys than --max-new-keys (%d) or --max-columns (%d) allow", o.MaxNewKeys, o.MaxColumns)
	if !evolves {
		what = "more keys with no column than can be named here"
	}
	// A MAP hint would do nothing for a column that exists.
	return fmt.Sprintf("%s has %s, so they were %s If its keys are really data, make it a MAP: %s", w.Column, what, fate, retype(w.Column, w.Type))
}

// explainSpelling says why a new column was inferred as STRING, and how to retype it. The column now exists, so a hint would not help.
func explainSpelling(column string, s fit.Spelling) string {
	text := fmt.Sprintf("%s is inferred as STRING. %s. ", column, s.Advice())
	meant, flags, known := s.Meant()
	switch {
	case !known:
		return text + "The column stays a STRING until a retype gives it another type"
	case len(flags) > 0:
		return text + "To change the column (give the load the same flags): " + retype(column, meant.String(), flags...)
	}
	return text + "To change the column, and rescue such values: " + retype(column, meant.String())
}

func retype(column, ddl string, flags ...string) string {
	return display.Command(append([]string{"silt", "retype", "TABLE", column + " " + ddl}, flags...)...)
}

// listFlag spells a flag with its current items and one more, since giving the flag again replaces the whole list.
func listFlag(flag string, items []string, added string) string {
	return display.Command(flag, strings.Join(append(slices.Clip(items), added), ","))
}

func explainShortRows(w *warning) string {
	return fmt.Sprintf("a row has fewer cells than the header, so it is null from %s on (%s). "+
		"Check that the file was not cut short; if the row is a footer, give --skip-footer.", w.Column, display.Count(w.Rows, "row"))
}

// reportColumnFormats warns of each --column-format that has no effect.
func (w *warner) reportColumnFormats(b *batch) {
	formats := b.config.Options.Schema.ColumnFormats
	if len(formats) == 0 || b.awaitsFirstColumn() {
		return
	}
	columns := b.explainColumns(nil, b.data, nil)
	for _, f := range formats {
		if problem := idleFormat(f, columns); problem != "" && w.firstTime("column format "+f.Column) {
			w.log.Warn(display.Command("--column-format", f.Column+"="+f.Pattern) + " has no effect: " + problem)
		}
	}
}

// idleFormat says why a format applies to no column, or nothing if it does.
func idleFormat(f options.ColumnFormat, columns []Column) string {
	var paths []string
	for _, c := range columns {
		paths = append(paths, c.Path)
		path, _ := schema.ParsePath(c.Path)
		wanted, named := column.FormattedType([]options.ColumnFormat{f}, path)
		switch t, _ := schema.ParseType(c.Type); {
		case named && t.Temporal():
			return ""
		case named:
			return fmt.Sprintf("%s is %s. To change it: %s %s", c.Path, c.Type, retype(c.Path, wanted.String()), display.Command("--column-format", f.Column+"="+f.Pattern))
		}
	}
	if nearest, similar := options.Nearest(f.Column, paths); similar {
		return fmt.Sprintf("no column of single values has that name. The nearest is %s", nearest)
	}
	return "no column of single values has that name"
}
