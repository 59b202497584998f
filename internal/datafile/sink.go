package datafile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/parquetout"
)

// A row group is a unit that a query can skip or give to a core, with columns large enough to be worth a request each.
// A larger one would gain little, and the last ones are written while no core has anything else to do.
const (
	smallestGroup, largestGroup = 12 << 20, 64 << 20
	groupBytesPerLeaf           = 128 << 10
	groupRows                   = 1 << 20
)

// Sink encodes one goroutine's rows.
type Sink struct {
	writer *Writer
	// groups are the row groups in the making, by partition id.
	groups map[string]*group
	held   int64
	router router
	// spare is an encoder whose memory and experience the next group inherits.
	spare *parquetout.Encoder
}

type group struct {
	partition *partition
	encoder   *parquetout.Encoder
	bytes     int64
	sources   []int
}

// NewSink may be called from any goroutine.
func (w *Writer) NewSink() *Sink {
	s := &Sink{writer: w, groups: map[string]*group{}, router: router{writer: w}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sinks = append(w.sinks, s)
	return s
}

// Add takes a batch of the writer's type, which need not be sealed, and keeps no reference to it.
// Sources are the caller's numbers for where its rows came from.
func (s *Sink) Add(b *column.Batch, sources ...int) error {
	for _, share := range s.router.route(b) {
		if err := s.encode(share, sources); err != nil {
			return err
		}
	}
	if s.held <= s.writer.SinkMemory {
		return nil
	}
	largestFirst := slices.SortedFunc(maps.Values(s.groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.partition.id, b.partition.id))
	})
	for _, g := range largestFirst {
		if err := s.flush(g.partition.id); err != nil || s.held <= s.writer.SinkMemory {
			return err
		}
	}
	return nil
}

func (s *Sink) encode(share share, sources []int) (err error) {
	w, id := s.writer, share.partition.id
	g := s.groups[id]
	if g == nil {
		g, s.spare = &group{partition: share.partition, encoder: s.spare}, nil
		if g.encoder == nil {
			if g.encoder, err = parquetout.NewEncoder(w.storedType, w.Parquet); err != nil {
				return err
			}
		}
		s.groups[id] = g
	}
	g.encoder.Add(share.rows)
	g.sources = append(g.sources, sources...)
	s.held -= g.bytes
	g.bytes = int64(g.encoder.Bytes())
	s.held += g.bytes
	if g.encoder.Encoded() >= w.groupBytes || g.encoder.Rows() >= groupRows {
		return s.flush(id)
	}
	return nil
}

// Rest says that no more rows are coming. A lone row group is written now, while other sinks may still be at work;
// several wait for Close, which brings each partition's together.
func (s *Sink) Rest() error {
	if len(s.groups) != 1 {
		return nil
	}
	return s.flush(slices.Collect(maps.Keys(s.groups))[0])
}

func (s *Sink) flush(id string) error {
	g := s.groups[id]
	if g == nil {
		return nil
	}
	delete(s.groups, id)
	s.held, s.spare = s.held-g.bytes, g.encoder
	return s.writer.append(g.partition, g.encoder.Finish(), g.sources)
}
