package parquetin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// largestPage is several times what any known writer makes.
const largestPage = 512 << 20

var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		// Only an invalid option can fail.
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// decompress expands data, to exactly size bytes, in *buffer.
func decompress(codec format.CompressionCodec, buffer *[]byte, data []byte, size int) ([]byte, error) {
	if codec == format.Uncompressed || size == 0 {
		return data, nil
	}
	// The slack lets decoders copy whole vectors.
	*buffer = slices.Grow((*buffer)[:0], size+32)
	out, n := (*buffer)[:size], 0
	var err error
	switch codec {
	case format.Snappy:
		if n, err = s2.DecodedLen(data); err == nil && n == size {
			_, err = s2.Decode(out, data)
		}
	case format.Zstd:
		out, err = zstdDecoder().DecodeAll(data, out[:0])
		n = len(out)
	case format.Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err = r.Reset(bytes.NewReader(data)); err == nil {
			n, err = readExactly(r, out)
		}
	case format.Brotli:
		n, err = readExactly(brotli.NewReader(bytes.NewReader(data)), out)
	case format.Lz4, format.Lz4Raw:
		if n = size; codec == format.Lz4Raw || !hadoopLZ4(out, data) {
			n, err = lz4.UncompressBlock(data, out)
		}
	default:
		return nil, fmt.Errorf("the Parquet file is compressed with %s, which Silt does not read", codec)
	}
	if err != nil || n != size {
		return nil, damaged("a page does not decompress")
	}
	return out, nil
}

// readExactly reads on to the end, where a stream's checksum is.
func readExactly(r io.Reader, out []byte) (int, error) {
	n, err := io.ReadFull(r, out)
	if err != nil {
		return n, err
	}
	extra, err := io.ReadFull(r, make([]byte, 1))
	if err == io.EOF {
		err = nil
	}
	return n + extra, err
}

// hadoopLZ4 reads blocks that each follow their two sizes. Other writers use the same codec number for a bare block.
func hadoopLZ4(out, data []byte) bool {
	for len(data) >= 8 {
		expanded, size := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if data = data[8:]; size > len(data) || expanded > len(out) {
			return false
		}
		if n, err := lz4.UncompressBlock(data[:size], out[:expanded]); err != nil || n != expanded {
			return false
		}
		out, data = out[expanded:], data[size:]
	}
	return len(out) == 0
}
