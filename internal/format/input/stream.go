package input

import "io"

// Stream reads from a store as far as a part goes, and remembers a failure that a decoder might disguise.
type Stream struct {
	stream io.Reader
	// left is what remains of the part, or negative for a whole file.
	left int64
	err  error
}

// NewStream wraps the stream of a whole file.
func NewStream(stream io.Reader) Stream { return Stream{stream: stream, left: -1} }

// Err is the store's error, if a read has failed.
func (s *Stream) Err() error { return s.err }

// explain tells the store's errors, which pass unchanged, from damage to the file.
func (s *Stream) explain(err error) error {
	if s.err != nil {
		return s.err
	}
	return Damaged("compressed file", err)
}

func (s *Stream) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	if s.left > 0 {
		p = p[:min(int64(len(p)), s.left)]
	}
	n, err := s.stream.Read(p)
	if s.left > 0 {
		s.left -= int64(n)
	}
	if err == io.EOF && s.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}
