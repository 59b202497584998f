package batch

import "github.com/silt/silt/internal/rows/fieldmeta"

// requireColumns applies the NOT NULL of --schema and the hints. The batch's rows always keep to it.
// The table says so only if it is new: rows that it already has may break it.
func (j *job) requireColumns(l *layout) {
	if !fieldmeta.HasRequired(j.required) {
		return
	}
	if j.request.Table.Schema == "" {
		l.table, _ = fieldmeta.Require(l.table, j.required, false)
	} else {
		_, nullable := fieldmeta.Require(l.table, j.required, false)
		for _, column := range nullable {
			if j.warner.fresh("nullable " + column) {
				j.config.Log.Warn(column + " is NOT NULL in the options, so a file with a null there fails. " +
					"The table's column still allows nulls, because its earlier rows may have some")
			}
		}
	}
	l.fit.Type, _ = fieldmeta.Require(l.table, j.required, true)
}
