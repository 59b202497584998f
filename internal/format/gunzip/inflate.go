package gunzip

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

const (
	historySize = 32 << 10
	// outLimit is where decoding pauses. The slack after it takes one more match, copied in whole vectors.
	outLimit = historySize + 192<<10
	outSlack = 512
)

type blockKind uint8

const (
	betweenBlocks blockKind = iota
	storedBlock
	codedBlock
)

// inflater decodes DEFLATE, as in RFC 1951.
type inflater struct {
	in    bitReader
	block blockKind
	last  bool
	// stored is what remains of a stored block.
	stored             int
	lengths, distances *table
	dynamic            [2]table
	// Matches may reach back as far as out[start]. The next byte goes to out[written].
	start, written int
	out            [outLimit + outSlack]byte
}

var fixedTables = sync.OnceValue(func() *[2]table {
	var t [2]table
	run := func(length uint8, count int) []uint8 { return bytes.Repeat([]uint8{length}, count) }
	t[0].build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), lengthSymbols[:], lengthBits)
	t[1].build(run(5, 32), distanceSymbols[:], distanceBits)
	return &t
})

func (f *inflater) startStream() { f.block, f.last, f.start = betweenBlocks, false, f.written }

// makeRoom drops all but the history once the output is full.
func (f *inflater) makeRoom() {
	if f.written >= outLimit {
		dropped := f.written - historySize
		f.start, f.written = max(f.start-dropped, 0), copy(f.out[:], f.out[dropped:f.written])
	}
}

// inflate decodes until the output is full or the stream is done.
func (f *inflater) inflate() (done bool, err error) {
	for f.written < outLimit && err == nil && !f.in.overrun() {
		switch f.in.fill(); {
		case f.block == codedBlock:
			err = f.decodeBlock()
		case f.block == storedBlock:
			f.copyStored()
		case f.last:
			return true, nil
		default:
			err = f.startBlock()
		}
	}
	return false, err
}

func (f *inflater) startBlock() error {
	f.last = f.in.take(1) == 1
	switch f.in.take(2) {
	case 0:
		f.in.align()
		length := f.in.take(16)
		if length^f.in.take(16) != 0xffff {
			return errCorrupt
		}
		f.block, f.stored = storedBlock, int(length)
		return nil
	case 1:
		fixed := fixedTables()
		f.block, f.lengths, f.distances = codedBlock, &fixed[0], &fixed[1]
		return nil
	case 2:
		f.block, f.lengths, f.distances = codedBlock, &f.dynamic[0], &f.dynamic[1]
		if f.readTables() {
			return nil
		}
	}
	return errCorrupt
}

func (f *inflater) copyStored() {
	if f.stored > 0 && f.in.atEnd() {
		f.in.take(8)
		return
	}
	available := f.in.buf[f.in.bit/8 : f.in.end]
	n := copy(f.out[f.written:outLimit], available[:min(f.stored, len(available))])
	f.in.bit, f.written = f.in.bit+8*n, f.written+n
	if f.stored -= n; f.stored == 0 {
		f.block = betweenBlocks
	}
}

var codeLengthOrder = [19]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// readTables reads a dynamic block's two codes, whose lengths are written in a third.
func (f *inflater) readTables() bool {
	const codeLengthBits = 7
	lengths, distances := int(f.in.take(5))+257, int(f.in.take(5))+1
	var third [len(codeLengthOrder)]uint8
	for _, symbol := range codeLengthOrder[:f.in.take(4)+4] {
		third[symbol] = uint8(f.in.take(3))
	}
	if lengths > 286 || distances > 30 || !f.lengths.build(third[:], lengthSymbols[:], codeLengthBits) {
		return false
	}
	all := make([]uint8, 0, 512)
	for len(all) < lengths+distances {
		entry := f.lengths.lookUp(f.in.peek(), codeLengthBits)
		f.in.bit += int(uint8(entry))
		length, count := uint8(0), uint32(1)
		switch symbol := uint8(entry >> 16); {
		case entry&isRare != 0, symbol == 16 && len(all) == 0:
			return false
		case symbol == 16:
			length, count = all[len(all)-1], 3+f.in.take(2)
		case symbol == 17:
			count = 3 + f.in.take(3)
		case symbol == 18:
			count = 11 + f.in.take(7)
		default:
			length = symbol
		}
		for range count {
			all = append(all, length)
		}
	}
	return len(all) == lengths+distances &&
		f.lengths.build(all[:lengths], lengthSymbols[:], lengthBits) &&
		f.distances.build(all[lengths:], distanceSymbols[:], distanceBits)
}

// decodeBlock decodes symbols until the block ends, the input runs low or the output is full.
func (f *inflater) decodeBlock() error {
	if !f.decodeQuickly() {
		return errCorrupt
	}
	for limit := f.in.limit(); f.in.bit>>3 <= limit && f.written < outLimit; {
		bits := f.in.peek()
		entry := f.lengths.lookUp(bits, lengthBits)
		f.in.bit += int(uint8(entry))
		switch {
		case entry&isLiteral != 0:
			f.out[f.written] = byte(entry >> 16)
			f.written++
			continue
		case entry&isEnd != 0:
			f.block = betweenBlocks
			return nil
		}
		length := amount(entry, bits)
		bits >>= entry & 63
		second := f.distances.lookUp(bits, distanceBits)
		f.in.bit += int(uint8(second))
		distance := amount(second, bits)
		if (entry|second)&isRare != 0 || distance > f.written-f.start {
			return errCorrupt
		}
		f.copyMatch(distance, length)
	}
	return nil
}

func (f *inflater) copyMatch(distance, length int) {
	at, end := f.written, f.written+length
	for ; distance >= 8 && at < end; at += 8 {
		binary.LittleEndian.PutUint64(f.out[at:], binary.LittleEndian.Uint64(f.out[at-distance:]))
	}
	for ; at < end; at++ {
		f.out[at] = f.out[at-distance]
	}
	f.written = end
}
