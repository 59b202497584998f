package batch

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// Under --single-variant-column the options give the whole schema, as with --schema, and the fitter puts each record in that one column.

// infers reports whether the first schema comes from a sample.
func (l *Loader) infers() bool {
	o := l.config.Options.Schema
	return o.Pinned == "" && o.SingleVariantColumn == ""
}

// addVariantColumn puts that column first among the given ones, and refuses the options that it would leave without effect.
func (l *Loader) addVariantColumn() error {
	o := l.config.Options.Schema
	name := o.SingleVariantColumn
	if name == "" {
		return nil
	}
	if schema.CleanName(name) != name || l.own.Index(name) >= 0 || name == rescue.CorruptRecordKey || namesFolder(o, name) {
		return options.Usagef("--single-variant-column %q: the column needs a name of its own, with no space or punctuation", name)
	}
	if why := contradictsVariant(o, l.hints); why != "" {
		return options.Usagef("--single-variant-column puts each whole record in %s, so %s", name, why)
	}
	if l.given.Index(name) < 0 {
		l.given.Fields = slices.Insert(l.given.Fields, 0, schema.Field{Name: name, Type: schema.Of(schema.Variant)})
	}
	return nil
}

// contradictsVariant names an option that is about columns which the table will not have. A folder's column can still get a type.
func contradictsVariant(o options.Schema, hints []schema.Hint) string {
	const onlyFolders = " has no column to apply to: it can name only a key=value folder that --partition-columns lists"
	switch {
	case o.Pinned != "":
		return "--schema has no columns to pin: give one of the two"
	case len(o.Renames) > 0:
		return "--rename has no column to read into: leave it out"
	case o.StopOnNewColumns:
		return "no column is ever new: leave out --stop-on-new-columns"
	case o.Evolution == options.FailOnNewColumns, o.Evolution == options.AddAndWiden:
		return "the schema never evolves: leave out --schema-evolution-mode " + string(o.Evolution)
	}
	for _, h := range hints {
		isItself := strings.EqualFold(h.Path[0], o.SingleVariantColumn) && h.Type.Kind == schema.Variant
		if len(h.Path) > 1 || !isItself && !namesFolder(o, h.Path[0]) {
			return "the hint " + h.String() + onlyFolders
		}
	}
	for _, f := range o.ColumnFormats {
		if !namesFolder(o, f.Column) {
			return "--column-format " + f.Column + onlyFolders
		}
	}
	return ""
}

func namesFolder(o options.Schema, column string) bool {
	return slices.ContainsFunc(o.PartitionColumns, func(key string) bool { return fieldmeta.SameColumn(key, column) })
}

// reserveVariantColumn counts that column among Silt's own, so that no file's header is expected to name it.
func (b *batch) reserveVariantColumn() {
	if name := b.config.Options.Schema.SingleVariantColumn; name != "" {
		b.policy.Reserved = append(b.policy.Reserved, name)
	}
}
