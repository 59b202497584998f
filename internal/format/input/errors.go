package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/ulikunitz/xz/lzma"

	"github.com/silt/silt/internal/text/display"
)

// NotUTF8 is the reason of a record whose bytes do not decode.
const NotUTF8 = "the record is not valid text in the file's encoding; if that is not UTF-8, name it, as in --encoding windows-1252"

// The errors that TooLong and TooDeep wrap.
var (
	ErrTooLong = errors.New("a record is too long")
	ErrTooDeep = errors.New("a record is nested too deeply")
)

// TooLong fails a file for a record past --max-record-bytes.
func TooLong(limit int64) error {
	return fmt.Errorf("%w: over %d bytes; if that is expected, raise --max-record-bytes", ErrTooLong, limit)
}

// TooDeep fails a file for a record past --max-depth.
func TooDeep(limit int) error {
	return fmt.Errorf("%w: over %d levels; if that is expected, raise --max-depth", ErrTooDeep, limit)
}

// explained is an error that already says what is wrong with the file, and passes through outer readers as it is.
type explained struct{ error }

// Damaged explains a library's error about a thing such as "archive".
// It does not wrap its cause: a cut file must not look like a cut connection, which is tried again.
func Damaged(thing string, cause error) error {
	if known, ok := errors.AsType[explained](cause); ok {
		return known
	}
	if large, ok := errors.AsType[*lzma.ErrDictSize](cause); ok {
		return explained{fmt.Errorf("the file's xz dictionary takes %s, and the most is %s; compress it with xz -9 or less",
			display.Bytes(int64(large.HeaderDictSize)), display.Bytes(maxHistory))}
	}
	if errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF) {
		return explained{fmt.Errorf("the %s is cut short; write it again in full", thing)}
	}
	return explained{fmt.Errorf("the %s is damaged (%s); write it again", thing, cause.Error())}
}
