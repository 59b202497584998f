package batch

import (
	"context"
	"fmt"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// FileLoader is a Loader, or a test's wrapper around one.
type FileLoader interface {
	Load(context.Context, Request) (*Result, error)
	Record(context.Context, Table) (version int64, err error)
}

// Builder is the one step from source files to a table.Change. A worker calls Load once, and a replay once for each group of
// its files. Load makes no ledger entries: the caller makes them with Entry, and adds them to Entries or stages them.
type Builder struct {
	table.Append
	tx *table.Transaction
	// next is the table as the loads so far would leave it.
	next Table
	// schemaVersion is that of the last load.
	schemaVersion int64
}

// NewBuilder starts a change that a transaction is to commit.
func NewBuilder(tx *table.Transaction) *Builder { return &Builder{tx: tx, next: TableOf(tx.Head)} }

// SampleOf returns a Request's Sample for a source.
func SampleOf(source *discovery.Source) func(context.Context, int) ([]discovery.File, error) {
	return func(ctx context.Context, limit int) ([]discovery.File, error) {
		return listing.First(ctx, source, limit)
	}
}

// Load reads a request's files, and adds their data files and their schema to the change. It sets the request's Table and NewName.
func (b *Builder) Load(ctx context.Context, loader FileLoader, request Request) (*Result, error) {
	request.Table, request.NewName = b.next, b.tx.NewName
	result, err := loader.Load(ctx, request)
	if err != nil {
		return nil, err
	}
	b.Files, b.schemaVersion = append(b.Files, result.Data...), result.SchemaVersion
	if written := result.Schema; written != "" {
		if written != b.next.Schema {
			// No version of the table has this schema yet, so the schema store must not record it as that of the head's version.
			b.next.Version = -1
		}
		b.next.Schema, b.next.PartitionBy = written, result.PartitionBy
		b.Schema = &table.Schema{
			Version: result.SchemaVersion, PartitionBy: result.PartitionBy,
			On: func(head string) (string, error) { return mergeSchema(head, written) },
		}
	}
	return result, nil
}

// Finish returns the change: an Append, or if old is not nil a Replace, which also removes the rows that old names.
func (b *Builder) Finish(ctx context.Context, old *rewrite.Erasure) (table.Change, error) {
	if old == nil {
		return b.Append, nil
	}
	remove, others, err := old.Erase(ctx, b.tx)
	b.Files = append(b.Files, others...)
	return table.Replace{Append: b.Append, Remove: remove}, err
}

// mergeSchema returns the schema to commit when the table's is now head, and the data files were written under written.
// An error means that the batch must be decoded again.
func mergeSchema(head, written string) (string, error) {
	if head == "" || head == written {
		return written, nil
	}
	table, err := schema.ParseJSON(head)
	if err != nil {
		return "", fmt.Errorf("reading the table's schema: %w", err)
	}
	ours, err := schema.ParseJSON(written)
	if err != nil {
		return "", err
	}
	merged, changed, err := evolve.Rebase(table, ours)
	if err != nil || !changed {
		return head, err
	}
	return merged.JSON(), nil
}
