package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/schema"
)

// share is the rows of a batch that belong to one partition, without the partition columns.
type share struct {
	partition *partition
	rows      *column.Batch
}

// router sorts rows into partitions.
type router struct {
	writer *Writer
	// places has each row's index among the partitions of its batch.
	places []int32
	// buffers are reused from call to call.
	buffers []*column.Batch
}

// route returns shares that last until the next call.
func (r *router) route(b *column.Batch) (shares []share) {
	w := r.writer
	if b.Rows == 0 {
		return nil
	}
	if len(w.keys) == 0 {
		return []share{{w.partition(nil, nil), b}}
	}
	keyColumns, stored := b.Columns(w.keys), b.Columns(w.stored)
	keyColumns.Seal()
	keys := keyColumns.Root.Children
	next, known := make([]int, len(keys)), map[string]int32{}
	var id, lastID []byte
	var place int32
	r.places = r.places[:0]
	for row := range b.Rows {
		if id = appendID(id[:0], keys, row, next); !bytes.Equal(id, lastID) {
			var seen bool
			if place, seen = known[string(id)]; !seen {
				place = int32(len(shares))
				known[string(id)], shares = place, append(shares, share{w.partition(id, keys), stored})
			}
		}
		id, lastID, r.places = lastID, id, append(r.places, place)
	}
	if len(shares) == 1 {
		return shares
	}
	stored.Seal()
	stored.Scatter(r.give(shares), r.places)
	return shares
}

// give gives each share an empty buffer. The largest gets the first, and so on, or each would in time grow to the largest's size.
func (r *router) give(shares []share) []*column.Batch {
	counts, order := make([]int, len(shares)), make([]int, len(shares))
	for _, place := range r.places {
		counts[place]++
	}
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return counts[b] - counts[a] })
	given := make([]*column.Batch, len(shares))
	for rank, place := range order {
		if rank == len(r.buffers) {
			r.buffers = append(r.buffers, column.NewBatch(r.writer.storedType, nil))
		}
		r.buffers[rank].Truncate(0)
		given[place], shares[place].rows = r.buffers[rank], r.buffers[rank]
	}
	return given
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
func (w *Writer) partition(id []byte, keys []*column.Node) *partition {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.partitions[string(id)]; p != nil {
		return p
	}
	p := &partition{id: string(id), values: map[string]*string{}}
	for _, key := range keys {
		size := binary.LittleEndian.Uint32(id)
		name, folder := key.Field.PhysicalName(), "__HIVE_DEFAULT_PARTITION__"
		if p.values[name] = nil; size > 0 {
			text := partitionValue(key.Field.Type, id[4:4+size])
			p.values[name], folder = &text, folderName(text)
		}
		p.folder += folderName(name) + "=" + folder + "/"
		id = id[4+size:]
	}
	w.partitions[p.id] = p
	return p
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
