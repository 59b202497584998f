package datafile

import (
	"cmp"
	"math"
	"slices"

	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/packed"
	"github.com/silt/silt/internal/table"
)

// A row group is a unit that a query can skip or give to a core, with columns large enough to be worth a request each.
// A larger one would gain little, and the last ones are written while no core has anything else to do.
const (
	smallestGroup, largestGroup = 12 << 20, 64 << 20
	groupBytesPerLeaf           = 128 << 10
	groupRows                   = 1 << 20
)

// Sink encodes one goroutine's rows.
//
// A partition with many rows gets an encoder, whose row groups go to its file as they fill. The rows of the
// others wait, packed, and are spilled when memory runs out. Close brings those together, so rows scattered
// over a thousand partitions make a thousand files, not a thousand each time that memory is full.
type Sink struct {
	writer *Writer
	// lanes are by partition id, and encoding are those that have an encoder.
	lanes    map[string]*lane
	encoding []*lane
	// The memory that the lanes hold.
	encoderBytes, packedBytes int64
	spills                    []*spill
	// sources are all that came with a batch.
	sources []int

	router   router
	packer   packed.Packer
	unpacker unpacker
	// spare is an encoder whose memory and experience the next one inherits.
	spare *parquetout.Encoder
}

// lane is what one sink holds of one partition.
type lane struct {
	partition    *partition
	packed       packedRows
	encoder      *parquetout.Encoder
	encoderBytes int64
	// packedSources covers the spilled rows too.
	packedSources, encodedSources span
}

func newLane(p *partition) lane {
	return lane{partition: p, packedSources: noSources, encodedSources: noSources}
}

// NewSink may be called from any goroutine.
func (w *Writer) NewSink() *Sink {
	s := &Sink{writer: w, lanes: map[string]*lane{}, unpacker: unpacker{writer: w}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sinks = append(w.sinks, s)
	return s
}

// Add takes a batch of the writer's type, which need not be sealed, and keeps no reference to it.
// Sources are the caller's numbers for where its rows came from.
func (s *Sink) Add(b *column.Batch, sources ...int) error {
	if b.Rows == 0 {
		return nil
	}
	s.sources = append(s.sources, sources...)
	lanes, err := s.route(b)
	if err != nil {
		return err
	}
	if len(s.writer.stored) < len(b.Root.Children) {
		b = b.Columns(s.writer.stored)
	}
	if l := lanes[0]; len(lanes) == 1 && (l.encoder != nil || len(s.lanes) == 1 || int64(b.Bytes()) >= s.writer.busyBytes) {
		err = s.encode(l, b, spanOf(sources))
	} else {
		err = s.pack(lanes, b, spanOf(sources))
	}
	if err != nil {
		return err
	}
	return s.makeRoom()
}

// pack gives each row to its lane. If there is only one lane, it gets them all.
func (s *Sink) pack(lanes []*lane, b *column.Batch, sources span) error {
	b.Seal()
	s.packer.Start(b)
	for row := range b.Rows {
		l := lanes[min(row, len(lanes)-1)]
		s.packedBytes += l.packed.add(s.packer.Next())
		l.packedSources = l.packedSources.join(sources)
		if l.packed.bytes >= s.writer.busyBytes || l.encoder != nil && l.packed.bytes >= feedBytes {
			if err := s.encode(l, nil, sources); err != nil {
				return err
			}
		}
	}
	return nil
}

// encode gives a lane's packed rows to its encoder, and then a batch, unless that is nil.
func (s *Sink) encode(l *lane, b *column.Batch, sources span) (err error) {
	w := s.writer
	if l.encoder == nil {
		if l.encoder, s.spare = s.spare, nil; l.encoder == nil {
			if l.encoder, err = parquetout.NewEncoder(w.storedType, w.Parquet); err != nil {
				return err
			}
		}
		s.encoding = append(s.encoding, l)
	}
	l.encodedSources = l.encodedSources.join(sources)
	s.feed(l)
	if b != nil {
		l.encoder.Add(b)
	}
	if w.groupIsFull(l.encoder) {
		err = s.writeGroup(l)
	}
	s.encoderBytes -= l.encoderBytes
	l.encoderBytes = int64(l.encoder.Bytes())
	s.encoderBytes += l.encoderBytes
	return err
}

// feed moves a lane's packed rows to its encoder.
func (s *Sink) feed(l *lane) {
	if l.packed.bytes == 0 {
		return
	}
	for _, chunk := range l.packed.chunks {
		s.unpacker.add(l.encoder, chunk)
	}
	s.unpacker.flush(l.encoder)
	s.packedBytes -= l.packed.release()
	l.encodedSources = l.encodedSources.join(l.packedSources)
}

func (w *Writer) groupIsFull(e *parquetout.Encoder) bool {
	return e.Encoded() >= w.groupBytes || e.Rows() >= groupRows
}

// finishGroup returns nil for an encoder with no rows.
func finishGroup(e *parquetout.Encoder) *parquetout.RowGroup {
	if e.Rows() == 0 {
		return nil
	}
	return e.Finish()
}

func (s *Sink) writeGroup(l *lane) error {
	sources := l.encodedSources
	l.encodedSources = noSources
	return s.writer.append(l.partition, finishGroup(l.encoder), sources)
}

// makeRoom lets go of encoders, the largest first, or of all the packed rows, whichever hold more.
func (s *Sink) makeRoom() (err error) {
	w := s.writer
	for err == nil && s.encoderBytes+s.packedBytes > w.SinkMemory {
		switch {
		case s.encoderBytes >= s.packedBytes:
			err = s.retire(slices.MaxFunc(s.encoding, func(a, b *lane) int { return cmp.Compare(a.encoderBytes, b.encoderBytes) }))
		case len(s.spills) < mostSpills/w.Parallelism:
			err = s.spill()
		default:
			err = w.drain([]*Sink{s}, s.partitions())
		}
	}
	return err
}

// retire writes all that a lane holds, and takes its encoder away.
func (s *Sink) retire(l *lane) error {
	s.feed(l)
	err := s.writeGroup(l)
	s.encoding = slices.DeleteFunc(s.encoding, func(other *lane) bool { return other == l })
	s.encoderBytes, s.spare = s.encoderBytes-l.encoderBytes, l.encoder
	l.encoder, l.encoderBytes = nil, 0
	return err
}

func (s *Sink) partitions() (all []*partition) {
	for _, l := range s.lanes {
		all = append(all, l.partition)
	}
	return all
}

// Finish says that no more rows are coming. A lone row group is written now, while other sinks may still be at work;
// several wait for Close, which brings each partition's together.
func (s *Sink) Finish() error {
	if len(s.lanes) != 1 || len(s.encoding) != 1 {
		return nil
	}
	return s.retire(s.encoding[0])
}

// Shrink lets go of the buffers that a very large row has stretched.
func (s *Sink) Shrink() {
	s.packer, s.unpacker, s.spare = packed.Packer{}, unpacker{writer: s.writer}, nil
}

// span is the lowest and highest of the numbers that came with some batches. To keep every
// number for each of thousands of partitions would take more memory than the rows.
type span struct{ first, last int }

var noSources = span{math.MaxInt, -1}

func spanOf(sources []int) span {
	if len(sources) == 0 {
		return noSources
	}
	return span{slices.Min(sources), slices.Max(sources)}
}

func (s span) join(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }

// Sources are, in order, the numbers that came with the batches that a file may have rows of,
// and any others that were given to the writer and lie between them. It is called after Close.
func (w *Writer) Sources(f table.DataFile) []int {
	s := w.spans[f.Key]
	from, _ := slices.BinarySearch(w.sources, s.first)
	to, _ := slices.BinarySearch(w.sources, s.last+1)
	return w.sources[from:max(from, to)]
}
