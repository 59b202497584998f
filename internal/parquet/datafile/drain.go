package datafile

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/silt/silt/internal/parquet/parquetout"
)

const (
	// Partitions are dealt into stripes, which are drained side by side.
	mostStripes = 4
	// mostClosing is how many files may wait for the store at once, while later ones are encoded.
	mostClosing = 32
	// Up to fewPartitions are drained one after another, with no goroutine.
	fewPartitions = 16
)

// byStripe sorts partitions into the order in which they are spilled and drained.
func byStripe(all []*partition) []*partition {
	slices.SortFunc(all, func(a, b *partition) int { return cmp.Or(cmp.Compare(a.stripe, b.stripe), cmp.Compare(a.id, b.id)) })
	return all
}

// drain brings together, one partition at a time, all that some sinks hold or have spilled, and closes that partition's file.
type drain struct {
	*Writer
	sinks []*Sink
	// closing is nil if files are closed in turn. closingRoom hands out memory to those that wait in it.
	closing     *errgroup.Group
	closingRoom *semaphore.Weighted
}

// drain empties sinks that no other goroutine is using. The partitions must include all of theirs.
func (w *Writer) drain(sinks []*Sink, partitions []*partition) error {
	d := &drain{Writer: w, sinks: sinks}
	var stripes [mostStripes][]*partition
	for _, p := range byStripe(partitions) {
		stripes[p.stripe] = append(stripes[p.stripe], p)
	}
	var err error
	if len(partitions) <= fewPartitions || w.Parallelism == 1 {
		for i := 0; i < len(stripes) && err == nil; i++ {
			err = d.stripe(w.ctx, stripes[i])
		}
	} else {
		err = d.sideBySide(stripes[:])
	}
	for _, s := range sinks {
		s.packedBytes, s.encoderBytes, s.encoding = 0, 0, nil
		s.discardSpills()
	}
	return err
}

func (d *drain) sideBySide(stripes [][]*partition) error {
	var closable context.Context
	d.closing, closable = errgroup.WithContext(d.ctx)
	d.closing.SetLimit(mostClosing)
	d.closingRoom = semaphore.NewWeighted(d.SinkMemory / 2)
	encoding, ctx := errgroup.WithContext(closable)
	for _, partitions := range stripes {
		encoding.Go(func() error { return d.stripe(ctx, partitions) })
	}
	err := encoding.Wait()
	return cmp.Or(d.closing.Wait(), err)
}

func (d *drain) stripe(ctx context.Context, partitions []*partition) error {
	if len(partitions) == 0 {
		return nil
	}
	g := gatherer{drain: d, unpacker: unpacker{writer: d.Writer}}
	defer g.closeSpills()
	if err := g.openSpills(ctx, partitions[0].stripe); err != nil {
		return err
	}
	for _, p := range partitions {
		if err := cmp.Or(ctx.Err(), g.gather(ctx, p)); err != nil {
			return err
		}
	}
	for _, r := range g.spills {
		if r.left > 0 {
			return r.explain(errSpillDamaged)
		}
	}
	return nil
}

// gatherer is one stripe's share of a drain.
type gatherer struct {
	*drain
	unpacker
	spills  []*spillReader
	buffers spillBuffers
	encoder *parquetout.Encoder
}

func (g *gatherer) openSpills(ctx context.Context, stripe int) error {
	for _, s := range g.sinks {
		for _, sp := range s.spills {
			if sp.stripes[stripe].Length == 0 {
				continue
			}
			r, err := sp.open(ctx, g.Store, stripe)
			if err != nil {
				return err
			}
			g.spills = append(g.spills, r)
		}
	}
	return nil
}

func (g *gatherer) closeSpills() {
	for _, r := range g.spills {
		_ = r.stream.Close() // it was only read
	}
}

// gather writes all that is left of one partition.
func (g *gatherer) gather(ctx context.Context, p *partition) error {
	var lanes []*lane
	sources := noSources
	for _, s := range g.sinks {
		if l := s.lanes[p.id]; l != nil {
			lanes, sources = append(lanes, l), sources.join(l.packedSources)
		}
	}
	for _, r := range g.spills {
		for {
			chunk, err := r.next(p, &g.buffers)
			if err == nil && chunk != nil {
				err = g.take(p, chunk, sources)
			}
			if err != nil {
				return err
			} else if chunk == nil {
				break
			}
		}
	}
	for _, l := range lanes {
		if err := g.empty(l, sources); err != nil {
			return err
		}
	}
	var last *parquetout.RowGroup
	if g.encoder != nil {
		g.flush(g.encoder)
		last = finishGroup(g.encoder)
	}
	return g.close(ctx, p, last, sources)
}

func (g *gatherer) empty(l *lane, sources span) error {
	if l.encoder != nil {
		if err := g.write(l.partition, finishGroup(l.encoder), l.encodedSources); err != nil {
			return err
		}
	}
	for _, chunk := range l.packed.chunks {
		if err := g.take(l.partition, chunk, sources); err != nil {
			return err
		}
	}
	l.packed.release()
	*l = newLane(l.partition)
	return nil
}

// take encodes a chunk of packed rows.
func (g *gatherer) take(p *partition, chunk []byte, sources span) (err error) {
	if g.encoder == nil {
		if g.encoder, err = parquetout.NewEncoder(g.storedType, g.Parquet); err != nil {
			return err
		}
	}
	// The sinks still hold their own memory, so a group here gets less.
	if g.add(g.encoder, chunk) && (g.groupIsFull(g.encoder) || g.encoder.Encoded() > g.SinkMemory/4) {
		return g.write(p, g.encoder.Finish(), sources)
	}
	return nil
}

// close writes a partition's last row group, which may be nil, and closes its file.
func (d *drain) close(ctx context.Context, p *partition, last *parquetout.RowGroup, sources span) error {
	work := func() error {
		if err := d.write(p, last, sources); err != nil {
			return err
		}
		return d.finish(p)
	}
	if d.closing == nil {
		return work()
	}
	need := min(d.closingBytes(p, last), d.SinkMemory/2)
	if err := d.closingRoom.Acquire(ctx, need); err != nil {
		return err
	}
	d.closing.Go(func() error {
		defer d.closingRoom.Release(need)
		return work()
	})
	return nil
}

// closingBytes is about what a file holds until it is closed: its last group, its upload's buffer and its footer.
func (d *drain) closingBytes(p *partition, last *parquetout.RowGroup) int64 {
	const footerBytesPerLeaf, writeBuffer = 2 << 10, 32 << 10
	bytes := int64(writeBuffer + footerBytesPerLeaf*d.leaves)
	if last != nil {
		bytes += 2 * int64(last.Bytes())
	}
	defer p.lock()()
	if p.file != nil {
		bytes += min(p.file.Size(), uploadBuffer)
	}
	return bytes
}
