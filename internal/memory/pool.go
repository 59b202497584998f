// Package memory divides --memory-limit. A process makes one Pool, and hands it to all that it runs.
package memory

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
)

const (
	mebibyte = 1 << 20
	// basicHeap is what the runtime, one decoder and the ledger take, however few the files.
	basicHeap = 14 * mebibyte
	// perDecoder is the least memory in which a decoder works well.
	perDecoder = 32 * mebibyte
	// perRewrite covers a data file being read, a row group in the making and an upload.
	perRewrite = 192 * mebibyte
	// mostFetches is how many requests for small files are under way at once: 17,000 files a second at 30 ms each.
	mostFetches = 512
)

// Pool is the memory of a process. The decoders' own buffers get half of the limit. The other fields are caps on
// particular uses, and together exceed the other half, which the garbage collector and uploads also need.
// Its fields never change. It is safe for concurrent use.
type Pool struct {
	// Decoders and Rewrites count how many decoders, and rewrite jobs, may run at once. Each may use the buffer sizes below.
	Decoders, Rewrites Share
	// PageBytes is how much a decoder gathers before it encodes: little enough to stay in the processor's cache.
	PageBytes int
	// BufferBytes is how much of one file a decoder holds back, so that damage to the file costs no other its work.
	BufferBytes int
	// These bound the bytes encoded and not yet written by one decoder, one rewrite and one compaction.
	// Compaction has a bound of its own because it runs while the decoders do.
	DecoderOutput, RewriteOutput, CompactOutput int64
	// PartBytes is the size of the parts that a large file is cut into.
	PartBytes int64

	// Fetched bounds the bytes read from a bucket ahead of the decoders, and Fetches the requests under way.
	Fetched, Fetches Share
	// Readers is the bytes for file readers that know their need beforehand, as Parquet's do.
	// It can be 5/8 of the limit because they make little garbage.
	Readers Share
	// RecordBytes is the largest record that a decoder holds without asking. A Loan gets more from LargeRecords.
	RecordBytes        int64
	LargeRecords, turn Share

	// SortBytes is what one sort holds. A merge into a keyed table holds as much again, of the changes that it is applying.
	// Merges is the bytes for both. Whoever needs it and Rewrites takes it first.
	SortBytes int64
	Merges    Share

	// CommitBytes bounds a batch's list of data files, and so its partitions. It can be half of the limit, because the list
	// is longest after the decoders have finished.
	CommitBytes int64
	// FileBytes is for what grows with the number of source files in hand: messages, outcomes and ledger entries.
	FileBytes int64
	Ledgers   *state.Cache

	// sharing is nil unless the pool serves many tables.
	sharing *sharing
}

// Share is an amount of which goroutines take some, waiting if they must, and give it back.
type Share struct {
	*semaphore.Weighted
	Size int64
}

// ShareOf returns a share of which nothing is taken.
func ShareOf(size int64) Share { return Share{semaphore.NewWeighted(size), size} }

// NewPool divides the options' --memory-limit among up to --parallelism cores.
func NewPool(s options.Service) *Pool { return newPool(s, s.WorkingMemory()/2) }

func newPool(s options.Service, forDecoders int64) *Pool {
	limit, heap, cores := s.WorkingMemory(), s.HeapLimit(), int64(cmp.Or(s.Parallelism, runtime.GOMAXPROCS(0)))
	decoders := max(1, min(cores, limit/perDecoder))
	each := forDecoders / decoders
	return &Pool{
		Decoders: ShareOf(decoders), Rewrites: ShareOf(max(1, min(cores, limit/perRewrite))),
		PageBytes: int(min(each/8, 2*mebibyte)), BufferBytes: int(min(each/8, 16*mebibyte)),
		DecoderOutput: min(each/3, 64*mebibyte), RewriteOutput: min(limit, perRewrite) / 4, CompactOutput: limit / 8,
		PartBytes: min(limit/32, 16*mebibyte),
		Fetched:   ShareOf(limit / 8), Fetches: ShareOf(mostFetches), Readers: ShareOf(limit / 8 * 5),
		RecordBytes: each / 8, LargeRecords: ShareOf(limit / 8), turn: ShareOf(1),
		SortBytes: limit / 10, Merges: ShareOf(limit / 5),
		CommitBytes: limit / 2, FileBytes: max(heap-basicHeap, heap/4), Ledgers: state.NewCache(heap / 4),
	}
}

// recordCopies is how many times over a record is in memory at once: as read, in its columns, compressed, and on its way up.
const recordCopies = 4

// Loan is what one decoder has borrowed for records that are larger than Pool.RecordBytes. The zero value has nothing.
//
// A reader learns a record's size only by reading on, so it asks for more as it goes. If it waited for memory
// while it held some, two readers could wait for each other for ever. So if LargeRecords has too little free, the decoder
// waits for Pool.turn, a lock. Whoever has that lock may use any amount of memory without asking again.
type Loan struct {
	bytes   int64
	HasTurn bool
}

// Borrow returns when the loan covers a record of some size, or when the context ends.
func (p *Pool) Borrow(ctx context.Context, l *Loan, recordBytes int64) {
	switch need := recordCopies*(recordBytes-p.RecordBytes) - l.bytes; {
	case need <= 0 || l.HasTurn:
	case p.LargeRecords.TryAcquire(need):
		l.bytes += need
	default:
		l.HasTurn = p.turn.Acquire(ctx, 1) == nil
	}
}

// Repay ends a loan, once its buffers have been let go.
func (p *Pool) Repay(l *Loan) {
	if l.HasTurn {
		// Left to itself, the collector would find this record's memory only after the next had taken its own.
		runtime.GC()
		p.turn.Release(1)
	}
	if l.bytes > 0 {
		p.LargeRecords.Release(l.bytes)
	}
	*l = Loan{}
}
