package batch

import (
	"fmt"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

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
