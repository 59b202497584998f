//go:build !amd64 || purego

package gunzip

var hasQuickLoop = false

func (f *inflater) decodeQuickly() bool { return true }
