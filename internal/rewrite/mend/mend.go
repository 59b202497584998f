// Package mend mends a table that has been loaded: it changes columns' types,
// replaces a file's rows, and takes over a table from another loader. Each mend
// writes new files beside the old, and becomes true in one commit or not at all.
package mend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// Config is the pipeline whose table is mended.
type Config struct {
	Options options.Options
	Table   *table.Table
	Schemas storage.Store
	// ValuesOf, if set, gives a retype the options for the values of a file that has other ones than Options.
	// It returns the same pointer for the files of one source, and nil where Options will do.
	ValuesOf func(url string) *options.Schema
	// DryRun works out what would happen, and writes nothing.
	DryRun bool
	// Progress, if set, is told from any goroutine what to add to a retype's counts of data files.
	Progress func(more worker.Progress)
}

const (
	// lossesBeforeHold is how often a mend is overtaken before it asks the workers to wait (rule 11).
	lossesBeforeHold = 2
	// mostLosses ends a contest with a writer that heeds no hold.
	mostLosses = 20
	// shortestHold is also about how long a mend that is killed keeps the workers waiting.
	shortestHold = 5 * time.Second
	// longestHold keeps a mend that was suspended, and is then killed, from stopping the workers for days.
	longestHold = 5 * time.Minute
	// memoryPerRewrite covers a file being read, a row group in the making and an upload.
	memoryPerRewrite = 192 << 20
)

// contest counts the conflicts of one mend.
type contest struct {
	dryRun             bool
	losses, vanishings int
	// began is when the work that last lost was started, and hold is how long the next is given.
	began time.Time
	hold  time.Duration
}

// enter starts a round of work.
func (c *contest) enter(ctx context.Context, b *table.Batch) error {
	c.began = time.Now()
	if c.losses < lossesBeforeHold || c.dryRun {
		return nil
	}
	return b.Hold(ctx, c.hold)
}

// lose returns nil if the mend is worth another round.
func (c *contest) lose(why error) error {
	// A file may vanish under a head that has grown stale, but one that keeps doing so is lost.
	if delta.Moved(why) {
		if c.vanishings++; c.vanishings > lossesBeforeHold {
			return why
		}
	}
	if c.losses++; c.losses == mostLosses {
		return fmt.Errorf("other writers changed the table %d times while it was being mended, the last time thus: %w. "+
			"Nothing was changed: pause them, and run the command again", c.losses, why)
	}
	c.hold = min(shortestHold+2*time.Since(c.began), longestHold)
	return nil
}

// release lets the workers go on after a failure. If that fails too, the hold runs out.
func release(ctx context.Context, b *table.Batch) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shortestHold)
	defer cancel()
	_ = b.Release(ctx)
}

func schemaOf(head *table.Head) (schema.Type, error) {
	if head.Schema == "" {
		return schema.Type{}, errors.New("the table has no columns yet: nothing has been loaded into it")
	}
	return schema.ParseJSON(head.Schema)
}

// checkRewrite refuses a table whose files can't be replaced, or not without loss.
func checkRewrite(head *table.Head, t schema.Type) error {
	return cmp.Or(head.CheckRewrite(true), datafile.CheckRewrite(t))
}

// refuse says why a mend can't be done, however often it is tried.
func refuse(format string, args ...any) error { return delta.Refusal(fmt.Sprintf(format, args...)) }

// pathColumns are those of a table's columns that hold each row's source file. Each source may have named its own.
func (c Config) pathColumns(head *table.Head, t schema.Type) schema.Type {
	names := append(c.Options.Schema.PathColumns(), head.Manifest.PathColumns()...)
	return evolve.Only(t, func(name string) bool {
		return t.Child(name).Kind == schema.String && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	})
}

func (c Config) progress(more worker.Progress) {
	if c.Progress != nil {
		c.Progress(more)
	}
}

// filesAtOnce is how many source files a mend has in hand. Each takes a few kilobytes, and most of the memory is for decoding.
func (c Config) filesAtOnce() int64 { return max(1, c.Options.Service.MemoryForFiles()/(24<<10)) }

// workers returns a group that runs as many rewrites at once as cores and memory allow.
func (c Config) workers(ctx context.Context) (*errgroup.Group, context.Context) {
	s := c.Options.Service
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, min(cmp.Or(s.Parallelism, runtime.GOMAXPROCS(0)), int(s.WorkingMemory()/memoryPerRewrite))))
	return group, ctx
}

// write gives fill a place for batches of a type, and returns the data files that they made.
func (c Config) write(ctx context.Context, b *table.Batch, head *table.Head, t schema.Type, fill func(add func(*column.Batch) error) error) ([]table.DataFile, error) {
	if c.DryRun {
		return nil, fill(func(*column.Batch) error { return nil })
	}
	w, err := datafile.NewWriter(ctx, datafile.Output{
		Store: c.Table.Data, Type: t, PartitionBy: head.PartitionBy, TargetSize: c.Options.Service.TargetFileSize,
		Parquet: parquetout.OptionsFor(head.Properties, c.Options.Service.Compression, append(c.Options.Schema.PathColumns(), head.ClusterBy...)...), NewName: b.NewName,
		SinkMemory: min(c.Options.Service.WorkingMemory(), memoryPerRewrite) / 4,
	})
	if err != nil {
		return nil, err
	}
	var written []datafile.Written
	sink := w.NewSink()
	if err = fill(func(rows *column.Batch) error { return sink.Add(rows) }); err == nil {
		written, err = w.Close()
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	files := make([]table.DataFile, len(written))
	for i, f := range written {
		files[i] = table.DataFile(f)
	}
	return files, nil
}

// slim drops a file's statistics but for its count of rows, since a mend may hold every live file in memory.
func slim(a delta.Add) delta.Add {
	rows, known := a.Rows()
	if a.Stats = ""; known {
		a.Stats = fmt.Sprintf(`{"numRecords":%d}`, rows)
	}
	return a
}

// bundle groups small files that are neighbours by path, and so by partition, to be rewritten as one.
func bundle(files []delta.Add) (bundles [][]delta.Add) {
	const mostBytes, mostFiles = 32 << 20, 200
	slices.SortFunc(files, func(a, b delta.Add) int { return cmp.Compare(a.Path, b.Path) })
	for len(files) > 0 {
		n, size := 1, files[0].Size
		for ; n < min(len(files), mostFiles) && size+files[n].Size <= mostBytes; n++ {
			size += files[n].Size
		}
		bundles, files = append(bundles, files[:n]), files[n:]
	}
	return bundles
}
