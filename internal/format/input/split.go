package input

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
)

// probeSize is how far past a wanted cut SplitLines looks for a record's start.
const probeSize = 256 << 10

// SplitLines cuts a file into parts of about the given size, each but the first
// starting with a line that startsRecord accepts. The line comes without its \n.
// It returns no parts for a file that is compressed, an archive, not UTF-8, or has nowhere to cut.
func SplitLines(in format.Input, o options.Format, size int64, startsRecord func(line []byte) bool) ([]format.Part, error) {
	if e, _ := lookUp(o.Encoding); e != unicode.UTF8 || size <= 0 || in.Size <= size {
		return nil, nil
	}
	probe := make([]byte, min(probeSize, in.Size))
	head := probe[:min(sniffSize, len(probe))]
	if err := readAt(in, head, 0); err != nil || !isPlainUTF8(head) {
		return nil, err
	}
	var parts []format.Part
	var start int64
	for at := size; at < in.Size-size/4; at += size {
		sample := probe[:min(probeSize, size, in.Size-at)]
		if err := readAt(in, sample, at); err != nil {
			return nil, err
		}
		if offset := firstRecord(sample, startsRecord); offset > 0 {
			parts = append(parts, format.Part{Start: start, End: at + int64(offset)})
			start = at + int64(offset)
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	return append(parts, format.Part{Start: start, End: in.Size}), nil
}

func readAt(in format.Input, p []byte, offset int64) error {
	n, err := in.At.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

func isPlainUTF8(head []byte) bool {
	for _, m := range marks {
		if hasPrefix(head, m.mark) {
			return m.encoding == unicode.UTF8
		}
	}
	return codecOf(head).open == nil && !isArchive(head)
}

// firstRecord is the offset of the first whole line that starts a record, or zero.
func firstRecord(sample []byte, startsRecord func(line []byte) bool) int {
	offset := 0
	for line := range bytes.Lines(sample) {
		if text, whole := bytes.CutSuffix(line, []byte("\n")); whole && offset > 0 && startsRecord(text) {
			return offset
		}
		offset += len(line)
	}
	return 0
}
