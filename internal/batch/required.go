package batch

import (
	"errors"
	"fmt"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/fit"
)

// requireColumns applies the NOT NULL of --schema and the hints. The batch's rows always keep to it.
// The table says so only if it is new: rows that it already has may break it.
func (j *job) requireColumns(l *layout) {
	if !j.required.HasRequired() {
		return
	}
	if j.request.Table.Schema == "" {
		l.table, _ = l.table.Require(j.required, false)
	} else {
		_, nullable := l.table.Require(j.required, false)
		for _, column := range nullable {
			if j.warner.fresh("nullable " + column) {
				j.config.Log.Warn(column + " is NOT NULL in the options, so a file with a null there fails. " +
					"The table's column still allows nulls, because its earlier rows may have some")
			}
		}
	}
	l.fit.Type, _ = l.table.Require(j.required, true)
}

// checkRequired fails the file if one of the rows just read has a null in a NOT NULL column.
func (d *decoder) checkRequired(rows int) error {
	err := d.plan.CheckRequired(rows)
	if err == nil {
		return nil
	}
	null, _ := errors.AsType[*fit.NullError](err)
	switch {
	case !d.knowsLine():
		return format.ErrBadSplit
	case null.Corrupt:
		return fmt.Errorf("line %d: the record is corrupt, and its row would be null in column %s, which is NOT NULL: "+
			"mend the file, or set such records aside with --bad-records-path or --mode DROPMALFORMED", d.reader.Line(), null.Column)
	}
	where := fmt.Sprintf("line %d", d.reader.Line())
	if rows > 1 {
		// A fast path reads many rows at once, and keeps no account of their lines.
		where = fmt.Sprintf("row %d", d.unit.rows-int64(null.RowsAfter))
	}
	return fmt.Errorf("%s: %w: mend the file, or drop the constraint", where, err)
}
