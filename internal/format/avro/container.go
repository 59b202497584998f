package avro

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
)

const (
	magic = "Obj\x01"
	// maxHeaderBytes bounds the schema and the rest of a file's metadata.
	maxHeaderBytes = 16 << 20
	// usualBlock is more than most writers put in a block.
	usualBlock = 2 << 20
	// maxEmptyRecords bounds a block of records that take no bytes, whose count nothing else checks.
	maxEmptyRecords = 1 << 16
)

// These do not wrap io's errors: a cut file must not look like a cut connection, which is tried again.
var (
	errCut     = errors.New("the Avro file is cut short; write it again in full")
	errDamaged = errors.New("the Avro file is damaged; write it again")
)

// container reads the header and blocks of an object container file.
type container struct {
	// maxBlock bounds a block, both as stored and decompressed.
	maxBlock int64
	codecs   map[string]ocf.BoundedDecompressor

	store  input.Stream
	source *bufio.Reader
	codec  ocf.BoundedDecompressor
	sync   []byte
	stored bytes.Buffer
	room   format.Room
	// granted is the size of block for which there is room.
	granted int64
}

func newContainer(maxBlock int64) container {
	return container{maxBlock: maxBlock, source: bufio.NewReaderSize(nil, 64<<10), codecs: map[string]ocf.BoundedDecompressor{
		"":          uncompressed{},
		"null":      uncompressed{},
		"bzip2":     streamCodec(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }),
		"xz":        streamCodec(func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }),
		"deflate":   ocf.DeflateCodec(flate.DefaultCompression).(ocf.BoundedDecompressor),
		"snappy":    ocf.SnappyCodec().(ocf.BoundedDecompressor),
		"zstandard": ocf.MustZstdCodec(nil, nil).(ocf.BoundedDecompressor),
	}}
}

// open reads the header, and returns its metadata.
func (c *container) open(in format.Input) (map[string]string, error) {
	c.store, c.room, c.granted = input.NewStream(in.Stream), in.Room, usualBlock
	c.source.Reset(&c.store)
	if head, err := c.read(int64(len(magic))); c.store.Err() != nil {
		return nil, err
	} else if string(head) != magic {
		return nil, errors.New("the file is not an Avro container file; check --format")
	}
	metadata, err := c.metadata()
	if err != nil {
		return nil, err
	}
	if c.codec = c.codecs[metadata["avro.codec"]]; c.codec == nil {
		return nil, fmt.Errorf("the Avro codec %.20q cannot be read; use deflate, snappy, zstandard, bzip2 or xz", metadata["avro.codec"])
	}
	sync, err := c.read(16)
	c.sync = append(c.sync[:0], sync...)
	return metadata, err
}

func (c *container) metadata() (map[string]string, error) {
	metadata, room := map[string]string{}, int64(maxHeaderBytes)
	for {
		count, err := c.long()
		if count < 0 && err == nil {
			count = -count
			_, err = c.long()
		}
		if count == 0 || err != nil {
			return metadata, err
		}
		for range count {
			key, err := c.text(&room)
			if err != nil {
				return nil, err
			}
			if metadata[key], err = c.text(&room); err != nil {
				return nil, err
			}
		}
	}
}

// text reads a string of the header, and takes its length from the room left.
func (c *container) text(room *int64) (string, error) {
	length, err := c.long()
	if err != nil {
		return "", err
	}
	if length < 0 || length > *room {
		return "", errDamaged
	}
	*room -= length
	text, err := c.read(length)
	return string(text), err
}

// block returns the next block's count of records and their bytes, or io.EOF.
func (c *container) block() (int64, []byte, error) {
	if _, err := c.source.Peek(1); err != nil {
		return 0, nil, err
	}
	count, err := c.long()
	if err != nil {
		return 0, nil, err
	}
	size, err := c.long()
	switch {
	case err != nil:
		return 0, nil, err
	case count < 0 || size < 0:
		return 0, nil, errDamaged
	case size > c.maxBlock:
		return 0, nil, input.TooLong(c.maxBlock)
	}
	c.grant(size)
	stored, err := c.read(size + int64(len(c.sync)))
	if err != nil {
		return 0, nil, err
	}
	if !bytes.Equal(stored[size:], c.sync) {
		return 0, nil, errDamaged
	}
	data, err := c.decompress(stored[:size])
	if err != nil {
		return 0, nil, fmt.Errorf("an Avro block is damaged, or needs a higher --max-record-bytes (%s)", err.Error())
	}
	if count > int64(max(len(data), maxEmptyRecords)) {
		return 0, nil, errDamaged
	}
	return count, data, nil
}

// decompress tries with more and more room, since a block does not say how large it will be.
func (c *container) decompress(stored []byte) ([]byte, error) {
	for {
		data, err := c.codec.DecompressBounded(stored, c.granted)
		if err == nil || c.granted >= c.maxBlock {
			return data, err
		}
		c.grant(4 * c.granted)
	}
}

func (c *container) grant(bytes int64) {
	if bytes > c.granted {
		c.granted = min(bytes, c.maxBlock)
		c.room.Await(c.granted)
	}
}

func (c *container) long() (int64, error) {
	n, err := binary.ReadVarint(c.source)
	return n, c.explain(err)
}

// read takes memory only as bytes arrive, so a damaged length costs none.
func (c *container) read(length int64) ([]byte, error) {
	c.stored.Reset()
	_, err := io.CopyN(&c.stored, c.source, length)
	return c.stored.Bytes(), c.explain(err)
}

func (c *container) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case c.store.Err() != nil:
		return c.store.Err()
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return errCut
	}
	return errDamaged
}

type uncompressed struct{}

func (uncompressed) DecompressBounded(stored []byte, _ int64) ([]byte, error) { return stored, nil }

// streamCodec is a codec whose library reads a stream.
type streamCodec func(io.Reader) (io.Reader, error)

func (open streamCodec) DecompressBounded(stored []byte, limit int64) ([]byte, error) {
	stream, err := open(bytes.NewReader(stored))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, limit+1))
	if int64(len(data)) > limit {
		return nil, input.ErrTooLong
	}
	return data, err
}
