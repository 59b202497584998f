package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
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
	shares []share
	// places has the index in shares of each partition id.
	places map[string]int
	// buffers are reused from call to call.
	buffers []*column.Batch
}

// route returns shares that last until the next call.
func (r *router) route(b *column.Batch) []share {
	w := r.writer
	r.shares, r.places = r.shares[:0], map[string]int{}
	if b.Rows == 0 {
		return nil
	}
	if len(w.keys) == 0 {
		return append(r.shares, share{w.partition(nil, nil), b})
	}
	keyColumns, stored := b.Columns(w.keys), b.Columns(w.stored)
	keyColumns.Seal()
	keys := keyColumns.Root.Children
	cursor, next := stored.Cursor(), make([]int, len(keys))
	var id, runID []byte
	from := 0
	for row := range b.Rows {
		id = appendID(id[:0], keys, row, next)
		if row > 0 && !bytes.Equal(id, runID) {
			if from == 0 {
				stored.Seal()
			}
			cursor.CopyTo(r.buffer(runID, keys), from, row)
			from = row
		}
		id, runID = runID, id
	}
	if from == 0 {
		return append(r.shares, share{w.partition(runID, keys), stored})
	}
	cursor.CopyTo(r.buffer(runID, keys), from, b.Rows)
	return r.shares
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

func (r *router) buffer(id []byte, keys []*column.Node) *column.Batch {
	at, seen := r.places[string(id)]
	if !seen {
		at = len(r.shares)
		if at == len(r.buffers) {
			r.buffers = append(r.buffers, column.NewBatch(r.writer.storedType, nil))
		}
		r.buffers[at].Truncate(0)
		r.places[string(id)], r.shares = at, append(r.shares, share{r.writer.partition(id, keys), r.buffers[at]})
	}
	return r.buffers[at]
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
