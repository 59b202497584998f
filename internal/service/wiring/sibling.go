package wiring

import (
	"context"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
)

// Sibling opens another pipeline of the same table, far enough to tell its health. It heeds none of that one's options.
func (p *Pipeline) Sibling(ctx context.Context, other table.Pipeline) (*Pipeline, error) {
	sibling := &Pipeline{Options: options.Default(), Data: p.Data, pool: p.pool, log: p.log}
	sibling.Options.State.Pipeline, sibling.Options.State.CheckpointLocation = other.Name, other.StateLocation
	if err := sibling.openState(ctx); err != nil {
		return nil, err
	}
	return sibling, sibling.openOutputs(ctx)
}
