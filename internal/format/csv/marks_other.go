//go:build !amd64 || purego

package csv

func markVectors(_, _ []byte, _ *needles) int { return 0 }
