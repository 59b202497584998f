package batch

import (
	"cmp"
	"runtime"

	"github.com/silt/silt/internal/options"
)

const mebibyte = 1 << 20

// budget divides --memory-limit. Half is left to the garbage collector, uploads and the ledger.
type budget struct {
	decoders int
	// pageBytes is how much a decoder gathers before it encodes: little enough to stay in cache.
	pageBytes int
	// holdBytes is how much of one file a decoder holds back, so that damage to the file costs no other its work.
	holdBytes int
	sinkBytes int
	// partBytes is the size of the parts that a large file is cut into.
	partBytes int64
	// fetchBytes is how much may be fetched ahead of the decoders.
	fetchBytes int64
	// readerBytes is shared by readers that state a footprint. Those make little garbage, so it reaches into the other half.
	readerBytes int64
	// recordBytes is the largest record that a decoder holds without asking, and largeRecordBytes is shared by larger ones.
	recordBytes, largeRecordBytes int64
	// commitBytes is for the account of a batch's data files, which is at its largest once the decoders have ended.
	commitBytes int64
}

func newBudget(s options.Service) budget {
	limit := int(s.WorkingMemory())
	decoders := max(1, min(cmp.Or(s.Parallelism, runtime.GOMAXPROCS(0)), limit/(32*mebibyte)))
	share := limit / 2 / decoders
	b := budget{
		decoders:         decoders,
		holdBytes:        min(share/8, 16*mebibyte),
		sinkBytes:        min(share/3, 64*mebibyte),
		partBytes:        int64(min(limit/32, 16*mebibyte)),
		fetchBytes:       int64(limit / 8),
		readerBytes:      int64(limit / 8 * 5),
		recordBytes:      int64(share / 8),
		largeRecordBytes: int64(limit / 8),
		commitBytes:      int64(limit / 2),
	}
	b.pageBytes = min(b.holdBytes, 2*mebibyte)
	return b
}
