package compact

import (
	"context"
	"path"
	"slices"
	"sync"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/schema"
)

const (
	// Files up to tinyFile cost a request's delay and little else, so several are fetched at once.
	tinyFile      = 1 << 20
	filesAtOnce   = 8
	widestFetched = 200
)

// unreadableError is a fault in reading one of a bin's files.
type unreadableError struct {
	path string
	error
}

// joiner rewrites bins. Partition values are not parsed, so that the log keeps their spelling.
type joiner struct {
	batch   *table.Batch
	output  datafile.Output
	readers []*datafile.Reader
}

func (c *compactor) newJoiner(batch *table.Batch, t schema.Type) *joiner {
	service, properties := c.options.Service, batch.Head.Properties
	whole := append([]string{sourceColumn(c.options)}, batch.Head.ClusterBy...)
	j := &joiner{batch: batch, output: datafile.Output{
		Store: c.table.Data, Type: t, Parquet: parquetout.OptionsFor(properties, service.Compression, whole...),
		// A bin is one file, even if it comes out a little larger than it went in.
		TargetSize: 2 * service.TargetFileSize, SinkMemory: service.WorkingMemory() / 8,
	}}
	// Each reader holds a batch, which grows with the number of columns.
	for range max(1, min(filesAtOnce, filesAtOnce*widestFetched/max(t.LeafCount(), 1))) {
		j.readers = append(j.readers, datafile.NewReader(c.table.Data, t, properties))
	}
	return j
}

func (j *joiner) join(ctx context.Context, b bin) ([]table.DataFile, error) {
	key, err := b.files[0].Key(j.output.Store)
	if err != nil {
		return nil, err
	}
	folder, _ := path.Split(key)
	j.output.NewName = func() string { return folder + j.batch.NewName() }
	w, err := datafile.NewWriter(ctx, j.output)
	if err != nil {
		return nil, err
	}
	var written []datafile.Written
	if err = j.copyRows(ctx, b.files, w.NewSink()); err == nil {
		written, err = w.Close()
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	added := make([]table.DataFile, len(written))
	for i, f := range written {
		added[i] = table.DataFile(f)
		added[i].Partition = b.files[0].PartitionValues
	}
	return added, nil
}

func (j *joiner) copyRows(ctx context.Context, files []delta.Add, sink *datafile.Sink) error {
	for len(files) > 0 {
		some := files[:min(len(files), len(j.readers))]
		// Only the first reader takes larger files, and so only its buffers grow.
		if large := slices.IndexFunc(some[1:], func(f delta.Add) bool { return f.Size > tinyFile }); large >= 0 {
			some = some[:1+large]
		}
		opened, errs := make([]*datafile.File, len(some)), make([]error, len(some))
		var fetching sync.WaitGroup
		for i, add := range some {
			fetching.Go(func() { opened[i], errs[i] = j.readers[i].Open(ctx, add) })
		}
		fetching.Wait()
		for i, add := range some {
			if errs[i] != nil {
				return &unreadableError{add.Path, errs[i]}
			}
			for rows, err := range opened[i].Batches(ctx) {
				if err != nil {
					return &unreadableError{add.Path, err}
				}
				if err := sink.Add(rows); err != nil {
					return err
				}
			}
		}
		files = files[len(some):]
	}
	return nil
}
