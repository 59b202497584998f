// Package mend mends a table that has been loaded: it changes columns' types,
// replaces a file's rows, and takes over a table from another loader. Each mend
// writes new files beside the old, and becomes true in one commit or not at all.
package mend

import (
	"context"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

// Config is the pipeline whose table is mended. In a DryRun a mend works out what would happen, and writes nothing.
type Config struct {
	rewrite.Rewriter
	Schemas storage.Store
	// ValuesOf, if set, gives a retype the options for the values of a file that has other ones than Options.
	// It returns the same pointer for the files of one source, and nil where Options will do.
	ValuesOf func(url string) *options.Schema
	// Progress, if set, is told how many data files a retype has been through, by one goroutine at a time.
	Progress func(batch.Progress)
}

// transact keeps a dry run from holding the workers up, since a hold is a commit.
func (c Config) transact(ctx context.Context, how table.OnConflict, work func(*table.Transaction) error) error {
	if c.DryRun {
		how = table.Redo
	}
	return c.Table.Transact(ctx, how, work)
}

// filesAtOnce is how many source files a mend has in hand. Each takes a few kilobytes, and most of the memory is for decoding.
func (c Config) filesAtOnce() int64 { return max(1, c.Pool.FileBytes/(24<<10)) }
