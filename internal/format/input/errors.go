package input

import (
	"errors"
	"fmt"
	"io"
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

// damaged does not wrap its cause: a cut file must not look like a cut connection, which is tried again.
func damaged(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF) {
		return errors.New("the compressed file is cut short; write it again in full")
	}
	return fmt.Errorf("the compressed file is damaged (%s); write it again", cause.Error())
}
