// Package tabletest opens tables for tests, and has the suite that every table.Log must pass.
package tabletest

import (
	"cmp"
	"context"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
)

// Open opens a table, by default a Delta one with the pipeline "default" and its state inside the table.
func Open(c table.Config) (*table.Table, error) {
	if c.Pipeline = cmp.Or(c.Pipeline, "default"); c.Log == nil {
		c.Log = delta.Open(c.Data)
	}
	if c.State == nil {
		c.State = stores.Sub(c.Data, table.StatePrefix(c.Pipeline))
	}
	return table.Open(c)
}

// Begin returns a transaction that the test takes to its commit, step by step.
func Begin(ctx context.Context, t *table.Table) (begun *table.Transaction, err error) {
	err = t.Transact(ctx, table.Drop, func(tx *table.Transaction) error {
		begun = tx
		return nil
	})
	return begun, err
}

// Commit commits a change from a fresh head.
func Commit(ctx context.Context, t *table.Table, change table.Change) (table.Result, error) {
	tx, err := Begin(ctx, t)
	if err != nil {
		return table.Result{}, err
	}
	return tx.Commit(ctx, change)
}

// Schema is the change to a fixed schema.
func Schema(json string, partitionBy ...string) *table.Schema {
	return &table.Schema{PartitionBy: partitionBy, On: func(string) (string, error) { return json, nil }}
}
