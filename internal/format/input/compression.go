package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/silt/silt/internal/format/gunzip"
)

// maxHistory admits files written with zstd --long or xz -9, and bounds what a damaged header can ask for.
const maxHistory = 128 << 20

// decompressors are made on first use and reset for each file.
type decompressors struct {
	buffer *bufio.Reader
	gzip   *gunzip.Reader
	zstd   *zstd.Decoder
	framed *s2.Reader
	hadoop hadoopSnappy
	lz4    *lz4.Reader
	zlib   zlibStreams
}

// codec is one kind of compression.
type codec struct {
	open func(*decompressors, io.Reader) (io.Reader, error)
	// trusted codecs were read before there was a --max-expansion. So that no file of theirs
	// stops loading, its default does not hold for a file that is compressed once with one of them.
	trusted bool
	// memory, if set, says from a file's first bytes how much its decompressor will take.
	memory func(head []byte) int64
}

// codecOf recognizes a compressed file by its first bytes. For any other, open is nil.
func codecOf(head []byte) codec {
	switch {
	case hasPrefix(head, "\x1f\x8b"):
		return codec{open: (*decompressors).openGzip, trusted: true}
	case hasPrefix(head, "\x28\xb5\x2f\xfd"), isZstdSkippableFrame(head):
		return codec{open: (*decompressors).openZstd, trusted: true}
	case isBzip2(head):
		return codec{open: (*decompressors).openBzip2, trusted: true}
	case hasPrefix(head, "\xff\x06\x00\x00sNaPpY"):
		return codec{open: (*decompressors).openFramedSnappy, trusted: true}
	case isHadoopSnappy(head):
		return codec{open: (*decompressors).openHadoopSnappy, trusted: true}
	case hasPrefix(head, "\xfd7zXZ\x00"):
		return codec{open: (*decompressors).openXz, memory: xzDictionary}
	case hasPrefix(head, "\x04\x22\x4d\x18"), hasPrefix(head, "\x02\x21\x4c\x18"):
		return codec{open: (*decompressors).openLz4}
	case isZlib(head):
		return codec{open: (*decompressors).openZlib}
	}
	return codec{}
}

func hasPrefix(b []byte, prefix string) bool { return bytes.HasPrefix(b, []byte(prefix)) }

func isZstdSkippableFrame(head []byte) bool {
	return len(head) > 0 && head[0]&0xf0 == 0x50 && hasPrefix(head[1:], "\x2a\x4d\x18")
}

// isBzip2 looks past "BZh", with which text may start, to the mark of a block or of the stream's end.
func isBzip2(head []byte) bool {
	return len(head) > 4 && hasPrefix(head, "BZh") && (hasPrefix(head[4:], "1AY&SY") || hasPrefix(head[4:], "\x17rE8P\x90"))
}

func (d *decompressors) buffered(r io.Reader) *bufio.Reader {
	if d.buffer == nil {
		d.buffer = bufio.NewReaderSize(r, 64<<10)
	}
	d.buffer.Reset(r)
	return d.buffer
}

func (d *decompressors) openGzip(r io.Reader) (io.Reader, error) {
	if d.gzip == nil {
		d.gzip = new(gunzip.Reader)
	}
	d.gzip.Reset(r)
	return d.gzip, nil
}

func (d *decompressors) openZstd(r io.Reader) (io.Reader, error) {
	if d.zstd != nil {
		return d.zstd, d.zstd.Reset(d.buffered(r))
	}
	var err error
	d.zstd, err = zstd.NewReader(d.buffered(r), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxHistory))
	return d.zstd, err
}

func (d *decompressors) openBzip2(r io.Reader) (io.Reader, error) {
	return bzip2.NewReader(d.buffered(r)), nil
}

func (d *decompressors) openFramedSnappy(r io.Reader) (io.Reader, error) {
	if d.framed == nil {
		d.framed = s2.NewReader(r, s2.ReaderAllocBlock(64<<10))
	}
	d.framed.Reset(d.buffered(r))
	return d.framed, nil
}

func (d *decompressors) openHadoopSnappy(r io.Reader) (io.Reader, error) {
	d.hadoop.reset(d.buffered(r))
	return &d.hadoop, nil
}

func (d *decompressors) openLz4(r io.Reader) (io.Reader, error) {
	if d.lz4 == nil {
		d.lz4 = lz4.NewReader(nil)
	}
	d.lz4.Reset(d.buffered(r))
	return d.lz4, nil
}
