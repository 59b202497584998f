package state

import (
	"context"
	"errors"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go"
)

// partReader reads a part one row group at a time.
type partReader struct {
	store *Store
	part  Part
	file  *parquet.File
	// held are the bytes that the Parquet reader can see: the index, and the row groups last fetched.
	held [2]span
	rows []row
}

func (s *Store) openPart(p Part, i index) (*partReader, error) {
	r := &partReader{store: s, part: p, held: [2]span{i.span}}
	file, err := parquet.OpenFile(r, p.Size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, s.unreadable(p.key(), err)
	}
	r.file = file
	return r, nil
}

func (r *partReader) ReadAt(p []byte, offset int64) (int, error) {
	data, ok := r.bytes(offset, offset+int64(len(p)))
	if !ok {
		return 0, errors.New("its footer points outside a row group")
	}
	return copy(p, data), nil
}

func (r *partReader) bytes(from, to int64) ([]byte, bool) {
	for _, s := range r.held {
		if s.offset <= from && from <= to && to <= s.offset+int64(len(s.data)) {
			return s.data[from-s.offset : to-s.offset], true
		}
	}
	return nil, false
}

func (r *partReader) groups() int { return len(r.file.RowGroups()) }

// groupOf returns the first row group that may hold url or anything after it.
func (r *partReader) groupOf(url string) int {
	groups := r.file.Metadata().RowGroups
	return sort.Search(len(groups), func(i int) bool { return string(groups[i].Columns[0].MetaData.Statistics.MaxValue) >= url })
}

// readGroup returns rows that are valid until the next call. If it must fetch, it takes readAhead more bytes.
func (r *partReader) readGroup(ctx context.Context, i int, readAhead int64) ([]row, error) {
	group := &r.file.Metadata().RowGroups[i]
	from, to := group.FileOffset, group.FileOffset+group.TotalCompressedSize
	if _, ok := r.bytes(from, to); !ok {
		fetched, err := r.store.read(ctx, r.part, from, min(to+readAhead, r.part.BloomOffset))
		if err != nil {
			return nil, err
		}
		r.held[1] = fetched
	}
	if int64(cap(r.rows)) < group.NumRows {
		r.rows = make([]row, min(group.NumRows, groupRows))
	}
	reader := parquet.NewGenericRowGroupReader[row](r.file.RowGroups()[i])
	defer reader.Close()
	n, err := reader.Read(r.rows[:cap(r.rows)])
	if int64(n) != group.NumRows {
		return nil, r.store.unreadable(r.part.key(), errors.Join(err, io.ErrUnexpectedEOF))
	}
	return r.rows[:n], nil
}
