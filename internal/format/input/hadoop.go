package input

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// maxHadoopChunk is far above Hadoop's usual buffer of 256 KiB.
const maxHadoopChunk = 16 << 20

var errHadoopLength = errors.New("snappy: impossible block length")

// hadoopSnappy reads the .snappy files of Spark and Hadoop: blocks, each its plain
// length and then chunks, each its compressed length and raw Snappy.
type hadoopSnappy struct {
	source                    io.Reader
	blockLeft                 int
	compressed, plain, unread []byte
}

// isHadoopSnappy checks that the first three lengths agree, since the format has no magic bytes.
func isHadoopSnappy(head []byte) bool {
	if len(head) < 9 || head[4] != 0 {
		return false
	}
	block, compressed := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	plain, _ := binary.Uvarint(head[8:])
	return head[0] < '\t' && plain > 0 && plain <= uint64(block) && compressed > 1 && uint64(compressed) <= 32+plain+plain/6
}

func (h *hadoopSnappy) reset(source io.Reader) { h.source, h.blockLeft, h.unread = source, 0, nil }

func (h *hadoopSnappy) Read(p []byte) (int, error) {
	for len(h.unread) == 0 {
		var err error
		if h.blockLeft == 0 {
			h.blockLeft, err = h.length()
		} else if err = h.chunk(); err == io.EOF {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *hadoopSnappy) length() (int, error) {
	var b [4]byte
	_, err := io.ReadFull(h.source, b[:])
	return int(binary.BigEndian.Uint32(b[:])), err
}

func (h *hadoopSnappy) chunk() error {
	size, err := h.length()
	if err != nil {
		return err
	}
	if size > maxHadoopChunk {
		return errHadoopLength
	}
	h.compressed = slices.Grow(h.compressed[:0], size)[:size]
	if _, err := io.ReadFull(h.source, h.compressed); err != nil {
		return err
	}
	if size, err = s2.DecodedLen(h.compressed); err != nil || size > min(h.blockLeft, maxHadoopChunk) {
		return errHadoopLength
	}
	h.plain, err = s2.Decode(h.plain, h.compressed)
	h.blockLeft, h.unread = h.blockLeft-size, h.plain
	return err
}
