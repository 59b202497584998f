package input

import (
	"bytes"
	"errors"
	"strconv"
)

// errArchive is met only by those who can't unpack one: the loader looks into any file that its format can't open.
var errArchive = errors.New("the file is not text: it is an archive or a spreadsheet")

// IsZip recognizes a zip archive, and so a workbook too, by its first bytes: a member, the end of an empty archive, or the mark of a split one.
func IsZip(head []byte) bool {
	return hasPrefix(head, "PK\x03\x04") || hasPrefix(head, "PK\x05\x06") || hasPrefix(head, "PK\x07\x08")
}

// IsTar recognizes a tar archive by the checksum of its first header, since the oldest have no magic bytes.
func IsTar(head []byte) bool {
	const start, end = 148, 156
	// The field ends in a NUL, or the next one is, which no text has.
	if len(head) < sniffSize || bytes.IndexByte(head[start:end+2], 0) < 0 {
		return false
	}
	stated, err := strconv.ParseUint(string(bytes.Trim(head[start:end], " \x00")), 8, 32)
	var sum uint64
	for i, b := range head[:sniffSize] {
		if i >= start && i < end {
			b = ' '
		}
		sum += uint64(b)
	}
	return err == nil && stated == sum
}

func isArchive(head []byte) bool { return IsZip(head) || IsTar(head) }
