package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/parquet-go/parquet-go/bloom"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// smallPart is the size up to which a part is fetched whole.
const smallPart = 128 << 10

// span is some bytes of a file.
type span struct {
	offset int64
	data   []byte
}

// index is the end of a part: its Bloom filter and its footer, or all of a small one.
type index struct {
	span
	filter bloom.SplitBlockFilter
}

func (p Part) indexOffset() int64 {
	if p.Size <= smallPart {
		return 0
	}
	return p.BloomOffset
}

// newIndex takes the index out of a part's last bytes.
func newIndex(p Part, end []byte) index {
	data := end[int64(len(end))-(p.Size-p.indexOffset()):]
	if len(data) < len(end) {
		data = bytes.Clone(data)
	}
	filter := data[p.BloomOffset-p.indexOffset():][:p.BloomSize]
	return index{span{p.indexOffset(), data}, bloom.MakeSplitBlockFilter(filter)}
}

func (s *Store) index(ctx context.Context, p Part) (index, error) {
	if cached, ok := s.indexes.get(p); ok {
		return cached, nil
	}
	end, err := s.read(ctx, p, p.indexOffset(), p.Size)
	if err != nil {
		return index{}, err
	}
	if crc32.ChecksumIEEE(end.data[p.BloomOffset-end.offset:]) != p.Checksum {
		return index{}, s.unreadable(p.key(), errors.New("it fails its checksum"))
	}
	loaded := newIndex(p, end.data)
	s.indexes.put(p, loaded)
	return loaded, nil
}

func (s *Store) read(ctx context.Context, p Part, from, to int64) (span, error) {
	data, err := stores.ReadRange(ctx, s.objects, p.key(), storage.Range{Offset: from, Length: to - from})
	if err != nil {
		return span{}, fmt.Errorf("read %s: %w", s.objects.URL(p.key()), err)
	}
	if int64(len(data)) != to-from {
		return span{}, s.unreadable(p.key(), errors.New("it is cut short"))
	}
	return span{from, data}, nil
}

// indexCache keeps indexes up to a budget. Once full it admits no more, because
// every look-up of random names goes through all of them, and would evict each just before its use.
type indexCache struct {
	mu           sync.Mutex
	indexes      map[string]index
	size, budget int
}

func (c *indexCache) get(p Part) (index, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.indexes[p.key()]
	return cached, ok
}

func (c *indexCache) put(p Part, i index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.indexes[p.key()]; ok || c.size+len(i.data) > c.budget {
		return
	}
	if c.indexes == nil {
		c.indexes = map[string]index{}
	}
	c.indexes[p.key()] = i
	c.size += len(i.data)
}

// Retain lets go of what is cached for runs that a manifest does not name.
func (s *Store) Retain(m Manifest) {
	keep, c := m.Keys(), &s.indexes
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, i := range c.indexes {
		if !keep[key] {
			delete(c.indexes, key)
			c.size -= len(i.data)
		}
	}
}
