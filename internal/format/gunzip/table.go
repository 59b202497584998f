package gunzip

import "math/bits"

// An entry of a table says what the bits that index it mean. The assembly relies on this layout:
//
//	bits 0-7    bits to consume: the code and its extra bits. For a link, the bits that index its subtable.
//	bits 8-11   the length of the code alone
//	bits 12-15  flags
//	bits 16-31  a literal, the least length or distance, or where a subtable starts
const (
	isLiteral = 1 << 12
	isEnd     = 1 << 13
	isLink    = 1 << 14
	// isRare is set with isEnd, with isLink, and alone for bits that are no code.
	isRare = 1 << 15
)

const (
	maxCodeBits  = 15
	lengthBits   = 11
	distanceBits = 8
	// Two codes at least share a subtable, so 288 or 32 symbols need no more than this.
	tableSize = 1<<lengthBits + 144<<(maxCodeBits-lengthBits)
)

// table decodes one Huffman code. Longer codes than its root has bits go through a subtable.
type table [tableSize]uint32

// The meaning of each symbol: an entry that lacks only its code's length.
var lengthSymbols, distanceSymbols = symbols()

func symbols() (lengths [288]uint32, distances [32]uint32) {
	for i := range uint32(256) {
		lengths[i] = i<<16 | isLiteral
	}
	for i, base := 0, 3; i < 28; i++ {
		extra := max(i/4-1, 0)
		lengths[257+i] = uint32(base<<16 | extra)
		base += 1 << extra
	}
	for i, base := 0, 1; i < 30; i++ {
		extra := max(i/2-1, 0)
		distances[i] = uint32(base<<16 | extra)
		base += 1 << extra
	}
	lengths[256], lengths[285], lengths[286], lengths[287] = isRare|isEnd, 258<<16, isRare, isRare
	distances[30], distances[31] = isRare, isRare
	return lengths, distances
}

// build fills the table from each symbol's code length. It fails unless the
// code is complete, or is one that encoders write for one symbol or none.
func (t *table) build(codeLengths []uint8, meanings []uint32, rootBits int) bool {
	var counts, starts [maxCodeBits + 2]int
	for _, length := range codeLengths {
		counts[length]++
	}
	unused := 1
	for length := 1; length <= maxCodeBits; length++ {
		unused = 2*unused - counts[length]
		starts[length+1] = starts[length] + counts[length]
	}
	if used := starts[maxCodeBits+1]; unused != 0 && (used > 1 || used != counts[1]) {
		return false
	}
	var sorted [len(lengthSymbols)]uint16
	for symbol, length := range codeLengths {
		if length != 0 {
			sorted[starts[length]] = uint16(symbol)
			starts[length]++
		}
	}
	t.place(sorted[:], &counts, meanings, rootBits)
	return true
}

// place gives out codes to symbols in order of length. The root doubles with each length, which repeats the shorter codes.
func (t *table) place(sorted []uint16, counts *[maxCodeBits + 2]int, meanings []uint32, rootBits int) {
	t[0] = isRare
	code, free := uint16(0), uint32(1)<<rootBits
	for length := 1; length <= maxCodeBits; length++ {
		if length <= rootBits {
			copy(t[1<<(length-1):], t[:1<<(length-1)])
		}
		for _, symbol := range sorted[:counts[length]] {
			entry, index := meanings[symbol]+uint32(length<<8|length), uint32(bits.Reverse16(code))
			if code += 1 << (16 - length); length <= rootBits {
				t[index] = entry
				continue
			}
			link, subBits := &t[index&(1<<rootBits-1)], uint32(maxCodeBits-rootBits)
			if *link&isLink == 0 {
				*link, free = free<<16|isRare|isLink|subBits, free+1<<subBits
			}
			for i := index >> rootBits; i < 1<<subBits; i += 1 << (length - rootBits) {
				t[*link>>16+i] = entry
			}
		}
		sorted = sorted[counts[length]:]
	}
}

// lookUp finds the entry for the code that the bits start with.
func (t *table) lookUp(bits uint64, rootBits int) uint32 {
	entry := t[bits&(1<<rootBits-1)]
	if entry&isLink != 0 {
		entry = t[entry>>16+uint32(bits&(1<<maxCodeBits-1))>>rootBits]
	}
	return entry
}

// amount is the length or distance that an entry and its extra bits stand for.
func amount(entry uint32, bits uint64) int {
	return int(entry>>16) + int(bits&(1<<(entry&63)-1)>>(entry>>8&15))
}
