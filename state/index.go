package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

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

func (p part) indexOffset() int64 {
	if p.Size <= smallPart {
		return 0
	}
	return p.BloomOffset
}

// newIndex takes the index out of a part's last bytes.
func newIndex(p part, end []byte) index {
	data := end[int64(len(end))-(p.Size-p.indexOffset()):]
	if len(data) < len(end) {
		data = bytes.Clone(data)
	}
	filter := data[p.BloomOffset-p.indexOffset():][:p.BloomSize]
	return index{span{p.indexOffset(), data}, bloom.MakeSplitBlockFilter(filter)}
}

func (l *Ledger) index(ctx context.Context, p part) (index, error) {
	if cached, ok := l.cache.get(cacheKey{l.root, p.Name}); ok {
		return cached, nil
	}
	end, err := l.read(ctx, p, p.indexOffset(), p.Size)
	if err != nil {
		return index{}, err
	}
	if crc32.ChecksumIEEE(end.data[p.BloomOffset-end.offset:]) != p.Checksum {
		return index{}, l.unreadable(p.Name, errors.New("it fails its checksum"))
	}
	loaded := newIndex(p, end.data)
	l.cache.put(cacheKey{l.root, p.Name}, loaded)
	return loaded, nil
}

func (l *Ledger) read(ctx context.Context, p part, from, to int64) (span, error) {
	data, err := stores.ReadRange(ctx, l.objects, p.Name, storage.Range{Offset: from, Length: to - from})
	if err != nil {
		return span{}, fmt.Errorf("read %s: %w", l.objects.URL(p.Name), err)
	}
	if int64(len(data)) != to-from {
		return span{}, l.unreadable(p.Name, errors.New("it is cut short"))
	}
	return span{from, data}, nil
}
