package options

import "cmp"

const (
	// programMemory is what the program's own code and tables keep resident, whatever it does.
	programMemory = 41 << 20
	// leastMemoryLimit leaves a little over for the files. A lower limit could not be kept.
	leastMemoryLimit = 64_000_000
)

// HeapLimit is the garbage collector's limit. It leaves room for what the collector does not count, such as the program's own pages.
func (s Service) HeapLimit() int64 {
	limit := cmp.Or(s.MemoryLimit, Default().Service.MemoryLimit)
	return min(limit/8*7, max(limit, leastMemoryLimit)-programMemory)
}

// WorkingMemory is what buffers are sized by: --memory-limit, or less where the program itself is a large part of that.
func (s Service) WorkingMemory() int64 { return s.HeapLimit() / 7 * 8 }
