//go:build !purego

package csv

import "golang.org/x/sys/cpu"

// markVectors marks the start of a buffer, and returns how much of it.
func markVectors(dst, buf []byte, n *needles) int {
	if !cpu.X86.HasAVX2 || len(buf) < 32 {
		return 0
	}
	markAVX2(&dst[0], &buf[0], len(buf)/32, n)
	return len(buf) &^ 31
}

//go:noescape
func markAVX2(dst, buf *byte, vectors int, n *needles)
