//go:build !linux

package stores

// openForWriting can't tell on this system.
func openForWriting(string) bool { return false }
