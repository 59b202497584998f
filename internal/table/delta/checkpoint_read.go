package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// The top-level columns of a checkpoint. A writer that only appends never reads the second kind.
var (
	tableColumns = []string{"protocol", "metaData", "txn", "domainMetadata", "sidecar"}
	fileColumns  = []string{"add", "remove"}
)

func (l *Log) readCheckpoint(ctx context.Context, c checkpoint) (*Snapshot, error) {
	s := &Snapshot{Version: c.version, Txns: map[string]Txn{}, log: l, domains: map[string]domain{}, checkpoint: c}
	for a, err := range l.checkpointActions(ctx, c.parts, tableColumns) {
		if err != nil {
			return nil, err
		}
		s.apply(a)
	}
	if len(c.parts) > 0 {
		s.tip = c.parts[0]
	}
	return s, nil
}

// checkpointActions yields at least the actions in the given columns of a checkpoint's parts or sidecars.
func (l *Log) checkpointActions(ctx context.Context, parts []storage.Object, columns []string) iter.Seq2[action, error] {
	return func(yield func(action, error) bool) {
		for _, part := range parts {
			err := l.readPart(ctx, part, columns, func(a action) bool { return yield(a, nil) })
			if err != nil {
				if !errors.Is(err, errStopped) {
					yield(action{}, err)
				}
				return
			}
		}
	}
}

var errStopped = errors.New("the caller has seen enough")

func (l *Log) readPart(ctx context.Context, part storage.Object, columns []string, yield func(action) bool) error {
	if strings.HasSuffix(part.Key, ".json") {
		actions, err := l.readActions(ctx, part)
		if slices.ContainsFunc(actions, func(a action) bool { return !yield(a) }) {
			return errStopped
		}
		return err
	}
	blocks := &blockReader{size: part.Size, blocks: map[int64][]byte{}, fetch: func(offset, length int64) ([]byte, error) {
		return stores.ReadRange(ctx, l.store, part.Key, storage.Range{Version: part.Version, Offset: offset, Length: length})
	}}
	file, err := parquet.OpenFile(blocks, part.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err == nil {
		err = decodeActions(file, columns, yield)
	}
	switch {
	case blocks.err != nil:
		return fmt.Errorf("read %s: %w", l.store.URL(part.Key), blocks.err)
	case err != nil && !errors.Is(err, errStopped):
		return refusal.Errorf("the checkpoint %s is damaged: %v. If the commits before it are still there, delete it", l.store.URL(part.Key), err)
	}
	return err
}

// blockReader turns the many small reads of a Parquet reader into few requests.
type blockReader struct {
	size   int64
	fetch  func(offset, length int64) ([]byte, error)
	blocks map[int64][]byte
	// err is the store's failure, as opposed to the file's.
	err error
}

const (
	blockSize = 512 << 10
	maxBlocks = 32
)

func (b *blockReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= b.size {
			return n, io.EOF
		}
		start := at - at%blockSize
		if b.blocks[start] == nil {
			if len(b.blocks) == maxBlocks {
				clear(b.blocks)
			}
			length := min(blockSize, b.size-start)
			block, err := b.fetch(start, length)
			if err == nil && int64(len(block)) != length {
				err = io.ErrUnexpectedEOF
			}
			if err != nil {
				b.err = err
				return n, err
			}
			b.blocks[start] = block
		}
		n += copy(p[n:], b.blocks[start][at-start:])
	}
	return n, nil
}
