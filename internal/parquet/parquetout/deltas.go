package parquetout

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	deltaBlock     = 128
	deltaMiniblock = 32
)

// deltasPay reports whether integers between two bounds are smaller as differences.
// It also keeps those from overflowing, which readers don't all handle alike.
func deltasPay(low, high int64, width int) bool {
	return bits.Len64(uint64(high-low)) < min(8*width-2, widestPacked)
}

// appendDeltas encodes at least one integer as DELTA_BINARY_PACKED.
func appendDeltas[T int32 | int64](out []byte, numbers []T) []byte {
	out = binary.AppendUvarint(out, deltaBlock)
	out = binary.AppendUvarint(out, deltaBlock/deltaMiniblock)
	out = binary.AppendUvarint(out, uint64(len(numbers)))
	previous := int64(numbers[0])
	out = binary.AppendVarint(out, previous)
	var deltas [deltaBlock]uint64
	for rest := numbers[1:]; len(rest) > 0; {
		n := min(len(rest), deltaBlock)
		least := int64(math.MaxInt64)
		for i, number := range rest[:n] {
			delta := int64(number) - previous
			deltas[i], least, previous = uint64(delta), min(least, delta), int64(number)
		}
		for i := n; i < deltaBlock; i++ {
			deltas[i] = uint64(least)
		}
		out = binary.AppendVarint(out, least)
		widths := len(out)
		out = append(out, make([]byte, deltaBlock/deltaMiniblock)...)
		for from := 0; from < n; from += deltaMiniblock {
			mini := (*[deltaMiniblock]uint64)(deltas[from:])
			var all uint64
			for i := range mini {
				mini[i] -= uint64(least)
				all |= mini[i]
			}
			width := bits.Len64(all)
			out[widths+from/deltaMiniblock] = byte(width)
			out = pack(out, mini[:], width)
		}
		rest = rest[n:]
	}
	return out
}
