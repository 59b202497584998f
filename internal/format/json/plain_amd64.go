package json

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 //nolint:unused // the assembly reads it

// plainEnd is plainEndPortable, 32 bytes at a time.
//
//go:noescape
func plainEnd(b []byte, i int) int
