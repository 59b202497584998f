// Package rewrite reads a table's data files, changes their rows, and writes them again.
// Compaction, retype and the replacing of a source file's rows all go through Rewriter.Rewrite. It commits nothing.
package rewrite

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// Rewriter rewrites the data files of one table.
type Rewriter struct {
	Table   *table.Table
	Options options.Options
	Pool    *memory.Pool
	// DryRun reads and changes the rows, and writes nothing.
	DryRun bool
}

// Job is some data files, and what is to happen to their rows.
type Job struct {
	// Files are data files of Head. Their rows are read with the schema From, and written with the schema To.
	Head     *table.Head
	Files    []table.DataFile
	From, To schema.Type
	// Needs, if set, says of each file in turn whether it must be rewritten.
	Needs func(table.DataFile, *datafile.File) (bool, error)
	// Edit, if set, turns rows of From into rows of To. Its result need last only until the next call.
	Edit func(*column.Batch) (*column.Batch, error)
	// Done, if set, is told of each file that has been dealt with.
	Done func(table.DataFile)
	// JoinWith, if set, merges the Files, all of one partition, into one file. From and To must then have just the columns that files hold.
	// The partition values are copied from the first file unparsed, so they keep their spelling in the log.
	JoinWith []*datafile.Reader
}

// Result is what became of a job's files. Rows counts the rows read from Removed, and Added holds them after Edit.
type Result struct {
	Kept, Removed, Added []table.DataFile
	Rows                 int64
}

// UnreadableError is a fault in reading one of a job's files.
type UnreadableError struct {
	Key string
	error
}

func (e *UnreadableError) Unwrap() error { return e.error }

// Rewrite does a job, once the pool has a place for it. After an error it leaves no file behind, as far as the store allows.
func (r Rewriter) Rewrite(ctx context.Context, tx *table.Transaction, job Job) (result Result, err error) {
	if r.DryRun {
		return r.Read(ctx, job, func(*column.Batch, ...int) error { return nil })
	}
	o := r.Output(tx, job.Head.Metadata, job.To)
	if job.JoinWith != nil {
		if folder, _ := path.Split(job.Files[0].Key); !o.Layout.KeepsPartitionColumns {
			o.NewName = func() string { return folder + tx.NewName() }
		}
		// It stays one file, even if it comes out a little larger than it went in.
		o.PartitionBy, o.TargetSize, o.SinkMemory = nil, 2*o.TargetSize, r.Pool.CompactOutput
	}
	added, err := r.Write(ctx, o, func(sink *datafile.Sink) (err error) {
		result, err = r.copyRows(ctx, job, sink.Add)
		return err
	})
	for i := 0; job.JoinWith != nil && i < len(added); i++ {
		added[i].Partition = job.Files[0].Partition
	}
	result.Added = added
	return result, err
}

// Read is Rewrite for a caller that takes the rows itself.
func (r Rewriter) Read(ctx context.Context, job Job, take func(*column.Batch, ...int) error) (Result, error) {
	if err := r.Pool.Rewrites.Acquire(ctx, 1); err != nil {
		return Result{}, err
	}
	defer r.Pool.Rewrites.Release(1)
	return r.copyRows(ctx, job, take)
}

// Output is how a rewrite writes rows of a type to a table.
func (r Rewriter) Output(tx *table.Transaction, m table.Metadata, t schema.Type) datafile.Output {
	o := datafile.OutputFor(r.Table.Data, m, r.Options)
	o.Type, o.NewName, o.SinkMemory = t, tx.NewName, r.Pool.RewriteOutput
	return o
}

// Write is Rewrite for a caller that gives the rows itself.
func (r Rewriter) Write(ctx context.Context, o datafile.Output, give func(*datafile.Sink) error) (added []table.DataFile, err error) {
	if err := r.Pool.Rewrites.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.Pool.Rewrites.Release(1)
	w, err := datafile.NewWriter(ctx, o)
	if err != nil {
		return nil, err
	}
	if err = give(w.NewSink()); err == nil {
		added, err = w.Close()
	}
	if err != nil {
		w.Abort()
	}
	return added, err
}

func (r Rewriter) copyRows(ctx context.Context, job Job, write func(*column.Batch, ...int) error) (result Result, err error) {
	copyFile := func(f table.DataFile, opened *datafile.File) error {
		if job.Needs != nil {
			if needed, err := job.Needs(f, opened); !needed || err != nil {
				result.Kept = append(result.Kept, f)
				return err
			}
		}
		for rows, err := range opened.Batches(ctx) {
			if err != nil {
				return &UnreadableError{f.Key, err}
			}
			if result.Rows += int64(rows.Rows); job.Edit != nil {
				rows, err = job.Edit(rows)
			}
			if err == nil {
				err = write(rows)
			}
			if err != nil {
				return err
			}
		}
		result.Removed = append(result.Removed, f)
		return nil
	}
	err = r.openEach(ctx, job, copyFile)
	return result, err
}

// ReadersToJoin returns a Job's JoinWith, which serves for any number of jobs in turn.
// With several readers it opens several tiny files at once, since their cost is mostly request latency.
func (r Rewriter) ReadersToJoin(head *table.Head, t schema.Type) (readers []*datafile.Reader) {
	// Each reader holds a column batch, so a table with more than 200 leaf columns gets fewer readers.
	for range max(1, min(8, 8*200/max(t.LeafCount(), 1))) {
		readers = append(readers, datafile.NewReader(r.Table.Data, t, head.Mapping))
	}
	return readers
}

// openEach visits a job's files in order.
func (r Rewriter) openEach(ctx context.Context, job Job, visit func(table.DataFile, *datafile.File) error) error {
	const tinyFile = 1 << 20
	readers := job.JoinWith
	if readers == nil {
		readers = append(readers, datafile.NewReader(r.Table.Data, job.From, job.Head.Mapping))
	}
	for files := job.Files; len(files) > 0; {
		some := files[:min(len(files), len(readers))]
		// Only the first reader takes larger files, and so only its buffers grow.
		if large := slices.IndexFunc(some[1:], func(f table.DataFile) bool { return f.Size > tinyFile }); large >= 0 {
			some = some[:1+large]
		}
		opened, errs := make([]*datafile.File, len(some)), make([]error, len(some))
		var opening sync.WaitGroup
		for i, f := range some {
			opening.Go(func() { opened[i], errs[i] = readers[i].Open(ctx, f) })
		}
		opening.Wait()
		for i, f := range some {
			if errs[i] != nil {
				return &UnreadableError{f.Key, errs[i]}
			}
			if err := visit(f, opened[i]); err != nil {
				return err
			} else if job.Done != nil {
				job.Done(f)
			}
		}
		files = files[len(some):]
	}
	return nil
}

// InBundles sorts files by key, and so by partition, and cuts them into bundles of up to 32 MiB or 200 files (a larger file
// is a bundle alone). It calls work on each, as many at once as pool.Rewrites allows, and returns the results in order.
func InBundles[R any](ctx context.Context, pool *memory.Pool, files []table.DataFile, work func(context.Context, []table.DataFile) (R, error)) ([]R, error) {
	const mostBytes, mostFiles = 32 << 20, 200
	slices.SortFunc(files, func(a, b table.DataFile) int { return cmp.Compare(a.Key, b.Key) })
	var bundles [][]table.DataFile
	for len(files) > 0 {
		n, size := 1, files[0].Size
		for ; n < min(len(files), mostFiles) && size+files[n].Size <= mostBytes; n++ {
			size += files[n].Size
		}
		bundles, files = append(bundles, files[:n]), files[n:]
	}
	return each.Parallel(ctx, int(pool.Rewrites.Size), bundles, work)
}
