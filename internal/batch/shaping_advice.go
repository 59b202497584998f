package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

var replayAll = display.Command("silt", "replay", "TABLE", "**", "--keep-unloaded")

// explainShaping adds what only the options can say of an unknown column.
func (b *batch) explainShaping(err error) error {
	path, o := shape.UnknownColumn(err), b.config.Options.Schema
	if path == nil {
		return err
	}
	renamed := slices.IndexFunc(o.Renames, func(r options.Rename) bool { return strings.EqualFold(r.From, schema.FormatPath(path)) })
	var remedy string
	switch {
	case strings.EqualFold(path[0], "_metadata"):
		remedy = "A file's path is in _source_file, and --metadata-columns gives its other facts columns"
	case strings.EqualFold(path[0], rescue.CorruptRecordKey):
		remedy = "No condition judges a corrupt record: leave those out with --mode DROPMALFORMED or --bad-records-path"
	case renamed >= 0:
		remedy = "--rename reads it into " + o.Renames[renamed].To
	case b.matches.Excludes(path[0]):
		remedy = "--exclude-columns keeps it from expressions too"
	case o.SingleVariantColumn != "":
		remedy = fmt.Sprintf("The whole record is in %s, so write get_json_object(to_json(%[1]s), '$.%s')", o.SingleVariantColumn, strings.Join(path, "."))
	case o.Pinned != "":
		remedy = "If the files have it, add it to --schema"
	default:
		remedy = "If later files will have it, give it a type: " + display.Command("--schema-hints", schema.FormatPath(path)+" STRING")
	}
	if strings.HasSuffix(err.Error(), "?") {
		return fmt.Errorf("%w %s", err, remedy)
	}
	return fmt.Errorf("%w. %s", err, remedy)
}

// reportShaping warns of what the steps do that the user may not expect.
func (w *warner) reportShaping(b *batch) {
	plan := b.layout.shaping
	if plan == nil {
		return
	}
	warn := func(text string) {
		if w.firstTime(text) {
			w.log.Warn(text)
		}
	}
	for _, text := range plan.DefaultWarnings {
		warn(text)
	}
	for _, f := range plan.AsText {
		name := schema.FormatPath([]string{f.Name})
		warn(fmt.Sprintf("--column %s gives %s, and is stored as text because the table's column is STRING. To change the column: %s", name, f.Type, retype(name, f.Type.String())))
	}
	for _, f := range b.given.Fields {
		if computed := plan.Type.Child(f.Name); b.computed.Has(f.Name) && !b.steps.Reads(f.Name) && computed != nil && !computed.Equal(f.Type) {
			warn(fmt.Sprintf("%s is %s, although the options say %s, because --column gives it its type. To change that, put the expression in CAST(… AS %[3]s)", f.Name, computed, f.Type))
		}
	}
	for _, c := range b.layout.changes {
		if c.Kind != schema.Added || b.shapedTable.Find(c.Column) >= 0 || !b.computed.Has(c.Column) || !b.request.Table.HasRows {
			continue
		}
		remedy := retype(c.Column, c.To)
		if b.steps.NeedsFiles(c.Column) {
			remedy = replayAll
		}
		warn(fmt.Sprintf("%s is a new computed column, and is null in the rows that were loaded without it. To compute it for them: %s", c.Column, remedy))
	}
	for _, c := range b.evolved {
		if b.computed.Has(c.Column) && !b.steps.Reads(c.Column) {
			warn(fmt.Sprintf("%s has a new field %s, and --column %[2]s takes its place, so its values are not kept. To keep them: %s",
				c.File, c.Column, display.Command(advice.RenameAside(c.Column)...)))
		}
	}
}

func explainExprError(w *warning) string {
	what := fmt.Sprintf("%s met %s in %s", w.Column, w.Cause, w.Example)
	if !strings.HasPrefix(w.Column, "--") {
		what = "the expression for " + what
	}
	fate := "it is null there, and its inputs were rescued"
	switch {
	case w.Dropped && strings.HasPrefix(w.Column, "--where"):
		fate = "it is not true, and the row was filtered out"
	case w.Dropped && strings.HasPrefix(w.Column, options.Drop.Flag()):
		fate = "it is not true, and the row was dropped"
	case w.Dropped:
		fate = "it is null there, and with no --rescued-data-column its inputs were not rescued"
	}
	return fmt.Sprintf("%s, so %s (%s).%s Mend the expression or the column's type, and then read those files again with silt replay.",
		what, fate, display.Count(w.Rows, "row"), flagRemedy(w))
}

// NoLongerFilled names the columns that --column or --path-pattern filled under a source's stored options, and that these options don't.
func NoLongerFilled(stored options.Settings, o options.Options) []string {
	filled := func(o options.Options) (columns []string) {
		for _, c := range o.Shaping.Columns {
			columns = append(columns, c.Name)
		}
		if pattern, err := pathpattern.Parse(o.Files.PathPattern); o.Files.PathPattern != "" && err == nil {
			columns = append(columns, names(schema.StructOf(pattern.Columns()...))...)
		}
		return columns
	}
	last, _ := options.Parse(stored) // Options that this release can't read name no column.
	kept := filled(o)
	return slices.DeleteFunc(filled(last), func(name string) bool {
		return slices.ContainsFunc(kept, func(other string) bool { return fieldmeta.SameColumn(other, name) })
	})
}

// ShapingWarnings says how a table's new rows will differ from its old ones, if the options have changed since they were stored.
func ShapingWarnings(stored options.Settings, o options.Options, t Table) (warnings []string) {
	if columns := NoLongerFilled(stored, o); len(columns) > 0 {
		warnings = append(warnings, strings.Join(columns, ", ")+" came from --column or --path-pattern last time, and this run leaves that out. "+
			"New rows get the files' field of that name, or else a null")
	}
	last, _ := options.Parse(stored)
	columns, _ := schema.ParseJSON(t.Schema) // With no schema there is no column, and a damaged one is refused elsewhere.
	for _, c := range o.Shaping.Columns {
		if t.HasRows && columns.Find(c.Name) >= 0 && !slices.Contains(last.Shaping.Columns, c) {
			warnings = append(warnings, fmt.Sprintf("--column %s is new or has changed, and the rows that are loaded keep the values that they have. To compute it for them: %s", c.Name, replayAll))
		}
	}
	return warnings
}
