package catalog

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// Registrar is the part of Delta.Register that decides whether there is anything to send.
type Registrar struct {
	send func(ctx context.Context, columns schema.Type, partitionBy []string) error
	// turn guards sent. Unlike a mutex, it can be waited for with a deadline.
	turn *semaphore.Weighted
	sent table.Metadata
}

// NewRegistrar returns a Registrar that calls send, one call at a time.
func NewRegistrar(send func(ctx context.Context, columns schema.Type, partitionBy []string) error) *Registrar {
	return &Registrar{send: send, turn: semaphore.NewWeighted(1)}
}

// Register sends a table's columns, unless it has none yet, or these or newer ones have been sent.
func (r *Registrar) Register(ctx context.Context, m table.Metadata) error {
	if m.Schema == "" {
		return nil
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	if m.ID == r.sent.ID && m.Version < r.sent.Version {
		return nil
	}
	if m.ID != r.sent.ID || m.Schema != r.sent.Schema || !slices.Equal(m.PartitionBy, r.sent.PartitionBy) {
		columns, err := schema.ParseJSON(m.Schema)
		if err != nil {
			return err
		}
		for _, name := range m.PartitionBy {
			if columns.Index(name) < 0 {
				return fmt.Errorf("the table is partitioned by %q, which is not one of its columns", name)
			}
		}
		if err := r.send(ctx, columns, m.PartitionBy); err != nil {
			return err
		}
	}
	r.sent = table.Metadata{ID: m.ID, Version: m.Version, Schema: m.Schema, PartitionBy: m.PartitionBy}
	return nil
}
