//go:build !purego

package gunzip

import "golang.org/x/sys/cpu"

var hasQuickLoop = cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// decodeQuickly decodes literals and matches while both buffers have room to spare, and leaves
// any other symbol to decodeBlock. It fails on a match that has no valid distance.
func (f *inflater) decodeQuickly() bool {
	inLimit := f.in.end - 32
	if !hasQuickLoop || f.in.bit>>3 >= inLimit {
		return true
	}
	var ok bool
	f.in.bit, f.written, ok = decodeBMI2(f.lengths, f.distances, &f.in.buf[0], f.in.bit, inLimit, &f.out[0], f.start, f.written)
	return ok
}

//go:noescape
func decodeBMI2(lengths, distances *table, in *byte, bit, inLimit int, out *byte, start, written int) (newBit, newWritten int, ok bool)
