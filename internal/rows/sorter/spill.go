package sorter

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/silt/silt/internal/stores"
)

// A spill is sorted records in an S2 stream, which has checksums. Each record follows the lengths of its key and its value.
// It lives only as long as its sorter, and no other process reads it.
type spill struct {
	key           string
	size, records int64
}

const (
	headerSize = 8
	blockSize  = 64 << 10
	// A spill is read by ranges of fetchSize, since a stream would time out while its consumer is busy.
	fetchSize   = 512 << 10
	readerBytes = fetchSize + 2*blockSize
)

func (s *Sorter) spill(ctx context.Context, records iter.Seq2[Record, error]) error {
	sp := spill{key: s.newName()}
	upload, err := s.store.NewWriter(ctx, sp.key)
	if err != nil {
		return s.explain(sp, err)
	}
	out := s2.NewWriter(counting{upload, &sp.size}, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(1))
	var framed []byte
	for r, readErr := range records {
		framed = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(framed[:0], uint32(len(r.Key))), uint32(len(r.Value)))
		framed, sp.records = append(append(framed, r.Key...), r.Value...), sp.records+1
		if _, err = out.Write(framed); cmp.Or(readErr, err) != nil {
			err = cmp.Or(readErr, err)
			break
		}
	}
	if err = cmp.Or(err, out.Close()); err != nil {
		upload.Abort()
		return s.explain(sp, err)
	}
	s.spills = append(s.spills, sp) // Even if Close fails, the object may be there.
	if err := upload.Close(); err != nil {
		return s.explain(sp, err)
	}
	return nil
}

type counting struct {
	io.Writer
	bytes *int64
}

func (c counting) Write(p []byte) (int, error) {
	*c.bytes += int64(len(p))
	return c.Writer.Write(p)
}

// explain does not wrap its cause: a spill that is missing is a reason to try the work again, and nothing more.
func (s *Sorter) explain(sp spill, err error) error {
	return fmt.Errorf("setting rows aside in %s, to sort them: %s", s.store.URL(sp.key), err.Error())
}

// discard deletes the oldest spills. It tries for a short time even if told to stop, and leaves the rest to vacuum.
func (s *Sorter) discard(ctx context.Context, count int) {
	for _, sp := range s.spills[:count] {
		deleting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		err := s.store.Delete(deleting, sp.key, "")
		if cancel(); err != nil {
			break
		}
	}
	s.spills = s.spills[count:]
}

// cursor is at one record of a spill.
type cursor struct {
	Record
	spill
	in     io.Reader
	buffer []byte
}

func (c *cursor) advance() error {
	c.buffer = slices.Grow(c.buffer[:0], headerSize)[:headerSize]
	if _, err := io.ReadFull(c.in, c.buffer); err != nil {
		return err
	}
	keySize := int(binary.LittleEndian.Uint32(c.buffer))
	size := keySize + int(binary.LittleEndian.Uint32(c.buffer[4:]))
	c.buffer = slices.Grow(c.buffer[:0], size)[:size]
	c.Key, c.Value, c.records = c.buffer[:keySize], c.buffer[keySize:], c.records-1
	_, err := io.ReadFull(c.in, c.buffer)
	return err
}

// merged yields the records of some spills in order.
func (s *Sorter) merged(ctx context.Context, spills []spill) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		// The queue has the least record last, so records that come in order cost one comparison each.
		var queue []*cursor
		enqueue := func(c *cursor) bool {
			if c.records == 0 {
				return true
			}
			if err := c.advance(); err != nil {
				yield(Record{}, s.explain(c.spill, err))
				return false
			}
			at := len(queue)
			if at > 0 && bytes.Compare(queue[at-1].Key, c.Key) < 0 {
				at, _ = slices.BinarySearchFunc(queue, c, func(a, b *cursor) int { return bytes.Compare(b.Key, a.Key) })
			}
			queue = slices.Insert(queue, at, c)
			return true
		}
		for _, sp := range spills {
			stored := bufio.NewReaderSize(io.NewSectionReader(stores.ReaderAt(ctx, s.store, sp.key, ""), 0, sp.size), int(min(sp.size, fetchSize)))
			if !enqueue(&cursor{spill: sp, in: s2.NewReader(stored, s2.ReaderMaxBlockSize(blockSize), s2.ReaderAllocBlock(1<<10))}) {
				return
			}
		}
		for len(queue) > 0 {
			c := queue[len(queue)-1]
			if queue = queue[:len(queue)-1]; !yield(c.Record, nil) || !enqueue(c) {
				return
			}
		}
	}
}
