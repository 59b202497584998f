package sorter

import "slices"

// Arena holds copies of records in a few large blocks, which it uses again after Reset. The zero value is empty.
// The keys lie apart from the values, so that they stay in the processor's cache while they are sorted or searched.
type Arena struct{ keys, values blocks }

// Keep returns a copy that lasts until Reset.
func (a *Arena) Keep(r Record) Record { return Record{a.keys.keep(r.Key), a.values.keep(r.Value)} }

// DropLast undoes the last Keep.
func (a *Arena) DropLast() {
	a.keys.dropLast()
	a.values.dropLast()
}

// Bytes is the size of the records.
func (a *Arena) Bytes() int64 { return int64(a.keys.bytes + a.values.bytes) }

// Reset forgets the records.
func (a *Arena) Reset() {
	a.keys.reset()
	a.values.reset()
}

type blocks struct {
	all [][]byte
	// current is the block that is being filled. bytes counts what they all hold, and last the last copy.
	current, bytes, last int
}

func (b *blocks) keep(data []byte) []byte {
	const smallestBlock, largestBlock = 1 << 10, 1 << 20
	for b.current < len(b.all) && cap(b.all[b.current])-len(b.all[b.current]) < len(data) {
		b.current++
	}
	if b.current == len(b.all) {
		b.all = append(b.all, make([]byte, 0, max(len(data), smallestBlock, min(b.bytes/8, largestBlock))))
	}
	start := len(b.all[b.current])
	b.all[b.current], b.bytes, b.last = append(b.all[b.current], data...), b.bytes+len(data), len(data)
	return slices.Clip(b.all[b.current][start:])
}

func (b *blocks) dropLast() {
	block := b.all[b.current]
	b.all[b.current], b.bytes, b.last = block[:len(block)-b.last], b.bytes-b.last, 0
}

// reset keeps only the blocks that were well filled, so that odd sizes can't make them grow without end.
func (b *blocks) reset() {
	b.all = slices.DeleteFunc(b.all, func(block []byte) bool { return len(block) < cap(block)/2 })
	for i := range b.all {
		b.all[i] = b.all[i][:0]
	}
	b.current, b.bytes = 0, 0
}
