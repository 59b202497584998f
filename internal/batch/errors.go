package batch

import (
	"fmt"
	"strings"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// NewColumnsError reports new columns when the options say to stop at them: failOnNewColumns, or Schema.StopOnNewColumns.
type NewColumnsError struct {
	// Changes are the new columns, each with the file that has it.
	Changes []schema.Change
	// Stored reports that the schema store now has them, so that a restart succeeds.
	Stored bool

	pinned, noTable bool
}

func (e *NewColumnsError) Error() string {
	file := e.Changes[0].File
	var names, columns []string
	for _, c := range e.Changes {
		if c.File == file || e.Stored {
			names = append(names, c.Column)
			columns = append(columns, c.Column+" "+c.To)
		}
	}
	ddl := strings.Join(columns, ", ")
	var remedy string
	switch {
	case e.Stored:
		remedy = "The schema now has them: start again to go on"
	case e.pinned:
		remedy = "To go on, remove the file, or add to --schema: " + ddl
	case e.noTable:
		remedy = "To go on, remove the file, or add them: " + display.Command("--schema-hints", ddl)
	default:
		remedy = "To go on, remove the file, or add them: " + display.Command("silt", "retype", "TABLE", ddl)
	}
	return fmt.Sprintf("[UNKNOWN_FIELD_EXCEPTION.NEW_FIELDS_IN_FILE] new fields [%s] in %s. Nothing of that file is loaded. %s",
		strings.Join(names, ", "), file, remedy)
}

// Refusal makes it a refusal.Error.
func (*NewColumnsError) Refusal() {}
