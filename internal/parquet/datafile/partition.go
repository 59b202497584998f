package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// ErrTooManyPartitions is a sink's error for a row that would take its writer past Output.MaxPartitions.
var ErrTooManyPartitions = errors.New("too many partitions")

// router has the buffers that route reuses.
type router struct {
	lanes      []*lane
	id, lastID []byte
}

// route returns each row's lane or, if they all have the same, just that one. They last until the next call.
func (s *Sink) route(b *column.Batch) ([]*lane, error) {
	r, rows := &s.router, b.Rows
	keyColumns := b.Columns(s.writer.keys)
	keyColumns.Seal()
	keys := keyColumns.Root.Children
	if len(keys) == 0 {
		rows = 1
	}
	next, changes := make([]int, len(keys)), 0
	var l *lane
	r.lanes = r.lanes[:0]
	for row := range rows {
		if r.id = appendID(r.id[:0], keys, row, next); l == nil || !bytes.Equal(r.id, r.lastID) {
			if l, changes = s.lanes[string(r.id)], changes+1; l == nil {
				p, err := s.writer.partition(r.id, keys)
				if err != nil {
					return nil, err
				}
				l = new(newLane(p))
				s.lanes[p.id] = l
			}
		}
		r.id, r.lastID, r.lanes = r.lastID, r.id, append(r.lanes, l)
	}
	if changes == 1 {
		return r.lanes[:1], nil
	}
	return r.lanes, nil
}

// appendID appends a row's partition values, each after its length. Like Delta, it takes an empty string for a null.
func appendID(id []byte, keys []*column.Node, row int, next []int) []byte {
	for i, key := range keys {
		var stored []byte
		if key.Leaf.Def[row] == key.Leaf.MaxDef {
			stored = key.Leaf.At(next[i])
			next[i]++
		}
		id = append(binary.LittleEndian.AppendUint32(id, uint32(len(stored))), stored...)
	}
	return id
}

// partition returns the one partition that has an id.
func (w *Writer) partition(id []byte, keys []*column.Node) (*partition, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.partitions[string(id)]; p != nil {
		return p, nil
	}
	if w.MaxPartitions > 0 && len(w.partitions) >= w.MaxPartitions {
		return nil, ErrTooManyPartitions
	}
	p := &partition{id: string(id), number: uint32(len(w.partitions)), values: map[string]*string{}, locked: make(chan struct{}, 1)}
	p.stripe = int(crc32.ChecksumIEEE(id)>>8) % min(w.Parallelism, mostStripes)
	for _, key := range keys {
		size := binary.LittleEndian.Uint32(id)
		name, folder := fieldmeta.PhysicalName(key.Field), "__HIVE_DEFAULT_PARTITION__"
		if p.values[name] = nil; size > 0 {
			text := partitionValue(key.Field.Type, id[4:4+size])
			p.values[name], folder = &text, folderName(text)
		}
		p.folder += folderName(name) + "=" + folder + "/"
		id = id[4+size:]
	}
	w.partitions[p.id] = p
	return p, nil
}

func partitionValue(t schema.Type, stored []byte) string {
	switch t.Kind {
	case schema.Timestamp:
		return time.UnixMicro(int64(binary.LittleEndian.Uint64(stored))).UTC().Format("2006-01-02T15:04:05.000000Z")
	case schema.TimestampNTZ:
		return time.UnixMicro(int64(binary.LittleEndian.Uint64(stored))).UTC().Format("2006-01-02 15:04:05.000000")
	}
	_, text := column.Spell(nil, t, stored)
	return string(text)
}

// folderName escapes all that some file system might refuse, and is kept short. Readers take values from the log.
func folderName(text string) string {
	const longest = 100
	var name strings.Builder
	for i := 0; i < len(text) && name.Len() < longest; i++ {
		c := text[i]
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.' && 0 < i && i < len(text)-1 {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02X", c)
		}
	}
	return name.String()
}
