package state

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/text/seqname"
)

const (
	// A row group is the least that a look-up fetches.
	groupRows = 1 << 12
	// About one absent URL in 25,000 passes a filter.
	bloomBitsPerURL = 32
)

// formatVersion is written in each part's footer, but never read: Silt checks the format of the manifest that names the run.
const formatVersion, shapedFormatVersion = 2, 3

// Run is a stored list of entries in URL order, no URL twice. Its JSON is all that is needed to find it again.
type Run struct{ parts []part }

type storedRun struct {
	Parts []part `json:"parts"`
}

// MarshalJSON implements json.Marshaler.
func (r Run) MarshalJSON() ([]byte, error) { return json.Marshal(storedRun{r.parts}) }

// UnmarshalJSON implements json.Unmarshaler.
func (r *Run) UnmarshalJSON(data []byte) error {
	var stored storedRun
	err := json.Unmarshal(data, &stored)
	if r.parts = stored.Parts; err == nil && (len(r.parts) == 0 || slices.ContainsFunc(r.parts, part.malformed)) {
		return errors.New("a run in it is not whole")
	}
	return err
}

// Keys returns the objects in which some runs are stored.
func Keys(runs []Run) map[string]bool {
	keys := map[string]bool{}
	for _, run := range runs {
		for _, p := range run.parts {
			keys[p.Name] = true
		}
	}
	return keys
}

// part is a Parquet file that holds one range of a run. A Bloom filter of its
// URLs lies between its last row group and its footer, so that one read fetches both.
type part struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// First and Last are bytes because a local file's name need not be UTF-8.
	First       []byte `json:"first"`
	Last        []byte `json:"last"`
	BloomOffset int64  `json:"bloom_offset"`
	BloomSize   int64  `json:"bloom_size"`
	Size        int64  `json:"size"`
	// Checksum is the CRC-32 of the filter and the footer, where damage would hide entries. Pages have their own.
	Checksum uint32 `json:"checksum"`
}

func (p part) malformed() bool {
	return p.Rows < 1 || p.BloomOffset < 0 || p.BloomSize < bloom.BlockSize || p.BloomOffset+p.BloomSize > p.Size
}

func (r Run) rows() (n int64) {
	for _, p := range r.parts {
		n += p.Rows
	}
	return n
}

// Without returns those of runs that are not among others.
func Without(runs, others []Run) []Run {
	names := make(map[string]bool, len(others))
	for _, r := range others {
		names[r.parts[0].Name] = true
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return names[r.parts[0].Name] })
}

// Write stores entries as a run. There must be at least one, and they must be sorted by URL.
// The names of its objects start with seq, so that clean-up can tell which were left by a transaction too old to commit.
func (l *Ledger) Write(ctx context.Context, seq int64, sorted []Entry) (Run, error) {
	var r row
	shaped := slices.ContainsFunc(sorted, func(e Entry) bool { return e.hasCounts() })
	return l.writeRun(ctx, seq, shaped, each.Pick(each.Of(sorted), func(e Entry) (*row, bool) { r = e.row(); return &r, true }))
}

// writeRun gives its parts the columns for counts from the start if shaped is set, and else from the first row that has any.
func (l *Ledger) writeRun(ctx context.Context, seq int64, shaped bool, sorted iter.Seq2[*row, error]) (Run, error) {
	var run Run
	b := newPartBuilder(shaped)
	store := func() error {
		part, data, err := b.finish()
		if err != nil {
			return err
		}
		part.Name = seqname.New(seq)
		// The name is unique, so an object that is already there is this one, from a request that was retried.
		if err := l.objects.Create(ctx, part.Name, data); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("write %s: %w", l.objects.URL(part.Name), err)
		}
		l.cache.put(cacheKey{l.root, part.Name}, newIndex(part, data))
		run.parts = append(run.parts, part)
		return nil
	}
	for r, err := range sorted {
		widens := err == nil && r.counts != nil && !shaped
		if err == nil && (b.fills(l.cache) || widens && len(b.hashes) > 0) {
			err = store()
		}
		if widens {
			last := b.last
			shaped, b = true, newPartBuilder(true)
			b.last = last
		}
		if err == nil {
			err = b.add(r)
		}
		if err != nil {
			return Run{}, err
		}
	}
	err := store()
	return run, err
}

type partBuilder struct {
	file        bytes.Buffer
	writer      rowWriter
	pending     []row
	hashes      []uint64
	first, last string
}

func newPartBuilder(shaped bool) *partBuilder {
	b, format := new(partBuilder), formatVersion
	if shaped {
		format = shapedFormatVersion
	}
	options := []parquet.WriterOption{
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain), parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(32 << 10), parquet.DataPageStatistics(false),
		parquet.KeyValueMetadata("silt.format", fmt.Sprint(format)),
	}
	for _, text := range []string{"version", "reason", "loaded_version", "findings", "batch", "former_paths"} {
		options = append(options, parquet.SkipPageBounds(text))
	}
	b.writer = newRowWriter(&b.file, shaped, options)
	return b
}

func (b *partBuilder) fills(most *Cache) bool {
	return len(b.hashes) >= most.partRows || b.file.Len() >= most.partBytes
}

func (b *partBuilder) add(r *row) error {
	if r.URL <= b.last {
		return fmt.Errorf("the ledger's entries are out of order, or repeated, at %q", r.URL)
	}
	if len(b.hashes) == 0 {
		b.first = r.URL
	}
	b.last, b.hashes, b.pending = r.URL, append(b.hashes, hashURL(r.URL)), append(b.pending, *r)
	if len(b.pending) < 256 {
		return nil
	}
	return b.drain()
}

func (b *partBuilder) drain() error {
	_, err := b.writer.Write(b.pending)
	b.pending = b.pending[:0]
	return err
}

// finish returns the part's content, and makes the builder ready for the next.
func (b *partBuilder) finish() (part, []byte, error) {
	if err := b.drain(); err != nil {
		return part{}, nil, err
	}
	if err := b.writer.Close(); err != nil {
		return part{}, nil, err
	}
	filter := make(bloom.SplitBlockFilter, bloom.NumSplitBlocksOf(int64(len(b.hashes)), bloomBitsPerURL))
	filter.InsertBulk(b.hashes)
	file := b.file.Bytes()
	footer := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	data := slices.Concat(file[:footer], filter.Bytes(), file[footer:])
	p := part{
		Rows: int64(len(b.hashes)), First: []byte(b.first), Last: []byte(b.last),
		BloomOffset: int64(footer), BloomSize: int64(len(filter.Bytes())), Size: int64(len(data)),
		Checksum: crc32.ChecksumIEEE(data[footer:]),
	}
	b.file.Reset()
	b.writer.Reset(&b.file)
	b.hashes = b.hashes[:0]
	return p, data, nil
}

func hashURL(url string) uint64 { return xxhash.Sum64([]byte(url)) }
