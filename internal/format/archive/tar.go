package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"io"

	"github.com/silt/silt/internal/format/input"
)

const tarBlock = 512

// tarEntries reads a tar, or several that were joined end to end.
type tarEntries struct {
	buffer *bufio.Reader
	// consumed counts what the library has read of buffer.
	consumed counter
	tar      *tar.Reader
	// stated is spent on the sizes that the headers state. That fails a large member before
	// it is unpacked, and counts the holes of a sparse one, which no decompressor sees.
	stated input.Allowance
}

func newTar(stream io.Reader, allowance input.Allowance) *tarEntries {
	t := &tarEntries{buffer: bufio.NewReaderSize(stream, 32<<10), stated: allowance}
	t.consumed.source = t.buffer
	t.tar = tar.NewReader(&t.consumed)
	return t
}

func (t *tarEntries) next() (Member, error) {
	for {
		header, err := t.nextHeader()
		if err == nil {
			err = t.stated.Spend(uint64(max(header.Size, 0)))
		}
		if err != nil {
			return Member{}, err
		}
		const volumeLabel = 'V'
		switch header.Typeflag {
		case tar.TypeDir, tar.TypeXGlobalHeader, volumeLabel:
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
			return Member{Name: cleanName(header.Name), Size: header.Size}, nil
		default:
			return Member{Name: cleanName(header.Name), Special: true}, nil
		}
	}
}

func (t *tarEntries) nextHeader() (*tar.Header, error) {
	for {
		if _, err := io.Copy(io.Discard, t.tar); err != nil {
			return nil, err
		}
		before := t.consumed.bytes
		header, err := t.tar.Next()
		if err != io.EOF {
			return header, err
		}
		// The library takes a tar that is cut between two members for a whole one, which ends in a block of zeros.
		if t.consumed.bytes-before < tarBlock {
			return nil, io.ErrUnexpectedEOF
		}
		if err := t.skipZeros(); err != nil {
			return nil, err
		}
		t.tar = tar.NewReader(&t.consumed)
	}
}

// skipZeros reads on to the next archive, or to the end of the file, where its compression has a checksum.
func (t *tarEntries) skipZeros() error {
	for {
		block, err := t.buffer.Peek(tarBlock)
		if len(bytes.TrimLeft(block, "\x00")) > 0 {
			return nil
		}
		if err != nil {
			return err
		}
		_, _ = t.buffer.Discard(tarBlock) // it was just peeked at
	}
}

func (t *tarEntries) content() (io.Reader, error) { return t.tar, nil }

type counter struct {
	source io.Reader
	bytes  int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	c.bytes += int64(n)
	return n, err
}
