package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/text/advice"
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
	computed        shape.Computed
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
	switch taken := slices.IndexFunc(names, e.computed.Replace); {
	case e.Stored:
		remedy = "The schema now has them: start again to go on"
	case taken >= 0 && e.computed.Has(names[taken]):
		remedy = "A computed column has the name " + names[taken] + ". To go on, remove the file, or give the field another: " + display.Command(advice.RenameAside(names[taken])...)
	case e.pinned:
		remedy = "To go on, remove the file, or add to --schema: " + ddl
	case e.noTable, taken >= 0:
		remedy = "To go on, remove the file, or add them: " + display.Command("--schema-hints", ddl)
	default:
		remedy = "To go on, remove the file, or add them: " + display.Command("silt", "retype", "TABLE", ddl)
	}
	return fmt.Sprintf("[UNKNOWN_FIELD_EXCEPTION.NEW_FIELDS_IN_FILE] new fields [%s] in %s. Nothing of that file is loaded. %s",
		strings.Join(names, ", "), file, remedy)
}

// Refusal makes it a refusal.Error.
func (*NewColumnsError) Refusal() {}

func onlyAdded(changes []schema.Change) []schema.Change {
	return slices.DeleteFunc(changes, func(c schema.Change) bool { return c.Kind != schema.Added })
}

// evolve changes the schema for the pending files, as far as the mode allows. Under failOnNewColumns
// it instead makes each file with a new column Stuck, so that the rest of the batch can load.
func (b *batch) evolve(ctx context.Context, growth *evolve.Growth, crowded map[string]bool, pending []*file) error {
	if len(pending) == 0 {
		return nil
	}
	o, seen := b.config.Options.Schema, make([]evolve.Seen, len(pending))
	for i, f := range pending {
		seen[i], f.Shape = evolve.Seen{File: f.URL, Shape: f.Shape}, nil
	}
	if o.Evolution == options.AddAndWiden && b.holdBackWidening(crowded, pending, seen) {
		return nil // The others are read again, and are pending again.
	}
	var added []schema.Change
	err := b.update(ctx, func() ([]schema.Change, error) {
		grown, changes := growth.Apply(b.data, seen)
		if added = onlyAdded(changes); len(added) > 0 && o.Evolution == options.FailOnNewColumns {
			return nil, &NewColumnsError{Changes: added, pinned: o.Pinned != "", noTable: b.request.Table.Schema == "", computed: b.computed}
		}
		b.data = grown
		maps.Copy(b.contents, growth.Contents)
		return added, nil
	})
	switch refused, ok := errors.AsType[*NewColumnsError](err); {
	case ok && !b.dry:
		// The error names only the first file with each new column, so test each pending file alone to find all that have one.
		for i, f := range pending {
			own := *refused
			_, own.Changes = evolve.NewGrowth(b.policy, crowded).Apply(b.data, seen[i:i+1])
			if own.Changes = onlyAdded(own.Changes); len(own.Changes) > 0 {
				f.done, f.Reading, err = true, decode.Reading{Status: decode.Stuck, Err: &own}, nil
			}
		}
	case err == nil && len(added) > 0 && o.StopOnNewColumns:
		return &NewColumnsError{Changes: added, Stored: !b.dry}
	case err == nil:
		b.evolved = append(b.evolved, added...)
	}
	return err
}
