//go:build !amd64

package json

func plainEnd(b []byte, i int) int { return plainEndPortable(b, i) }
