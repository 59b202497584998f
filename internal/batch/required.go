package batch

import "github.com/silt/silt/internal/rows/fieldmeta"

// requireColumns applies the NOT NULL of --schema and the hints. It is always enforced on the batch's rows,
// but goes into the table's schema only if the table is new, since existing rows may have nulls.
func (b *batch) requireColumns(l *layout) {
	if !fieldmeta.HasRequired(b.required) {
		return
	}
	if b.request.Table.Schema == "" {
		l.table, _ = fieldmeta.Require(l.table, b.required, false)
	} else {
		_, nullable := fieldmeta.Require(l.table, b.required, false)
		for _, column := range nullable {
			if b.warner.firstTime("nullable " + column) {
				b.config.Log.Warn(column + " is NOT NULL in the options, so a file with a null there fails. " +
					"The table's column still allows nulls, because its earlier rows may have some")
			}
		}
	}
	l.fit.Type, _ = fieldmeta.Require(l.table, b.required, true)
}
