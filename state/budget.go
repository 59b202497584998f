package state

import "runtime/debug"

// budget sizes the ledger's buffers.
type budget struct {
	// partBytes and partRows bound a part, which is built in memory.
	partBytes, partRows int
	// indexBytes is for the indexes that are kept. At its largest it holds those of about 20 million entries.
	indexBytes int
	// readAhead is fetched beyond a row group by each run that is read in order.
	readAhead int64
}

// newBudget goes by the garbage collector's limit, which follows --memory-limit. The default limit allows the largest sizes.
func newBudget() budget {
	heap := debug.SetMemoryLimit(-1) // A negative limit only asks.
	return budget{
		partBytes:  int(min(heap/28, 16<<20)),
		partRows:   int(min(heap/1024, 1<<18)),
		indexBytes: int(min(heap/4, 96<<20)),
		readAhead:  min(heap/256, 1<<20),
	}
}
