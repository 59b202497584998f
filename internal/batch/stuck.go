package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// evolveOrStick evolves the schema for the pending files. Under failOnNewColumns it instead
// makes each file with a new column Stuck, so that the rest of the batch can load.
func (b *batch) evolveOrStick(ctx context.Context, growth *evolve.Growth, crowded map[string]bool, pending []*file) error {
	seen := make([]evolve.Seen, len(pending))
	for i, f := range pending {
		seen[i] = evolve.Seen{File: f.URL, Shape: f.Shape}
	}
	err := b.evolve(ctx, growth, pending)
	refused, ok := errors.AsType[*NewColumnsError](err)
	if !ok || b.dry || b.config.Options.Schema.Evolution != options.FailOnNewColumns {
		return err
	}
	// The error names only the first file with each new column, so test each pending file alone to find all that have one.
	for i, f := range pending {
		own := *refused
		_, own.Changes = evolve.NewGrowth(b.policy, crowded).Apply(b.data, seen[i:i+1])
		if own.Changes = slices.DeleteFunc(own.Changes, func(c schema.Change) bool { return c.Kind != schema.Added }); len(own.Changes) > 0 {
			f.done, f.Reading, err = true, decode.Reading{Status: decode.Stuck, Err: &own}, nil
		}
	}
	return err
}
