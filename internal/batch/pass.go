package batch

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
)

// A pass starts no more files once this much is pending, since most of the rest would be too.
const (
	maxPendingBytes = 16 * mebibyte
	minPendingFiles = 256
)

type passMode struct {
	// grows says whether a shape would change the schema.
	grows func(*fit.Shape) bool
	// peek reads files up to their row limit for their shape alone.
	peek bool
	// keepShapes keeps the shapes of files that are not pending.
	keepShapes bool
	// rows, if set, collects the rows of a pass that writes none.
	rows *column.Batch
}

// pass is one reading of some files under the job's layout.
type pass struct {
	*job
	passMode
	// set is nil if nothing is written.
	set                        *datafile.Writer
	pendingFiles, pendingBytes atomic.Int64
}

// unit is what one decoder takes at a time: a file, or a part of one.
type unit struct {
	file *file
	part *format.Part
	// fetch is set if the bytes are fetched ahead.
	fetch *fetch
	// firstHeader is that of an archive's first member, in a peek.
	firstHeader []string
	reading
}

// pass reads files in order, and returns those that are pending. It may leave some at the end unread.
func (j *job) pass(ctx context.Context, files []*file, mode passMode) (pending []*file, err error) {
	p := &pass{job: j, passMode: mode}
	if !mode.peek && !j.dry {
		if p.set, err = datafile.NewWriter(ctx, j.outputConfig()); err != nil {
			return nil, refusal{err}
		}
	}
	units, err := p.decodeAll(ctx, files)
	if p.set != nil {
		var closed []datafile.Written
		if err == nil {
			closed, err = p.set.Close()
		}
		if err != nil {
			p.set.Abort()
		}
		for _, f := range closed {
			j.written = append(j.written, written{f, p.set.Sources(f), j.layout})
		}
	}
	if errors.Is(err, datafile.ErrTooManyPartitions) {
		return nil, j.refusePartitions()
	} else if err != nil {
		return nil, err
	}
	return p.collect(units), nil
}

func (j *job) outputConfig() datafile.Output {
	var whole []string
	for _, m := range j.config.Options.Schema.MetadataColumns {
		if m.Fact == options.FilePath {
			whole = append(whole, m.Name)
		}
	}
	service := j.config.Options.Service
	partitions, _ := j.mostPartitions()
	return datafile.Output{
		Store: j.config.Data, Type: j.layout.table, PartitionBy: j.layout.partitionBy, NewName: j.request.NewName,
		Parquet:    parquetout.OptionsFor(j.request.Table.Properties, service.Compression, append(whole, j.request.Table.ClusterBy...)...),
		TargetSize: service.TargetFileSize, SinkMemory: int64(j.budget.sinkBytes),
		Parallelism: j.budget.decoders, MaxPartitions: partitions,
	}
}

// decodeAll shares the files among the decoders, and returns the units that they took, in order.
func (p *pass) decodeAll(ctx context.Context, files []*file) ([]*unit, error) {
	// Uploads begun by a decoder are finished after the decoders have ended, so they can't have the group's context.
	uploads := ctx
	group, ctx := errgroup.WithContext(ctx)
	var taken []*unit
	// turn is a lock. It is held while waiting for the store, and a test's clock would stand still for a mutex.
	turn := make(chan struct{}, 1)
	ended := false
	next, stop := p.fetchAhead(ctx, p.units(ctx, files))
	defer stop()
	limit := int64(max(minPendingFiles, 2*p.config.Options.Schema.MaxNewKeys))
	take := func() *unit {
		turn <- struct{}{}
		defer func() { <-turn }()
		if ended {
			return nil
		}
		enough := p.pendingFiles.Load() >= limit || p.pendingBytes.Load() >= maxPendingBytes
		u, ok := next()
		// A file's parts are all read, or none.
		if ended = !ok || ctx.Err() != nil || enough && taken[len(taken)-1].file != u.file; ended {
			return nil
		}
		taken = append(taken, u)
		return u
	}
	work := func() error { return p.decodeEach(ctx, uploads, take) }
	var err error
	if p.budget.decoders == 1 {
		err = work()
	} else {
		for range p.budget.decoders {
			group.Go(work)
		}
	}
	err = cmp.Or(err, group.Wait())
	return taken, err
}

func (p *pass) decodeEach(ctx, uploads context.Context, take func() *unit) error {
	var d *decoder
	for u := take(); u != nil; u = take() {
		if u.file.Size == 0 {
			u.status = Empty
			continue
		}
		if d == nil {
			var err error
			if d, err = p.newDecoder(); err != nil {
				return refusal{err}
			}
		}
		if err := d.decode(ctx, uploads, u); err != nil {
			return err
		}
		if u.pending {
			p.pendingFiles.Add(1)
			p.pendingBytes.Add(u.size())
		}
	}
	if err := ctx.Err(); err != nil || d == nil {
		return err
	}
	return d.finish()
}

func (u *unit) size() int64 {
	if u.part != nil {
		return u.part.End - u.part.Start
	}
	return u.file.Size
}

// units yields the files, the large ones in parts.
func (p *pass) units(ctx context.Context, files []*file) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, f := range files {
			parts := p.split(ctx, f)
			if len(parts) < 2 && !yield(&unit{file: f}) {
				return
			}
			for i := 0; len(parts) >= 2 && i < len(parts); i++ {
				if !yield(&unit{file: f, part: &parts[i]}) {
					return
				}
			}
		}
	}
}

func (p *pass) split(ctx context.Context, f *file) []format.Part {
	if f.whole || p.peek || f.Size < 2*p.budget.partBytes || p.config.Options.Service.Parallelism == 1 {
		return nil
	}
	reader, err := p.kind.New(p.config.Options)
	splitter, ok := reader.(format.Splitter)
	if err != nil || !ok {
		return nil
	}
	source := p.newSource(ctx, &unit{file: f})
	defer source.close()
	var parts []format.Part
	// Whatever is wrong, reading the file whole will say so.
	_ = p.guard(f.URL, func() (err error) {
		parts, err = splitter.Split(source.input(func(string) {}), p.budget.partBytes)
		return err
	})
	return parts
}

// collect gives each file the sum of its units.
func (p *pass) collect(units []*unit) (pending []*file) {
	for len(units) > 0 {
		f := units[0].file
		f.reading, units = units[0].reading, units[1:]
		for ; len(units) > 0 && units[0].file == f; units = units[1:] {
			f.add(&units[0].reading)
		}
		switch dropped := f.dropped.Swap(false); {
		case errors.Is(f.err, format.ErrBadSplit):
			f.whole, f.reading = true, reading{}
		case f.status != Loaded:
			kept := reading{status: f.status, err: f.err, notices: f.notices, metIn: f.metIn}
			if f.status == Empty {
				kept.members = f.members
			}
			f.done, f.reading = true, kept
		case f.pending:
			pending = append(pending, f)
		case dropped:
			f.reading = reading{}
		default:
			f.done = true
		}
	}
	return pending
}
