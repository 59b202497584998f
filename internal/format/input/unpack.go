package input

import (
	"errors"
	"io"

	"github.com/silt/silt/internal/format"
)

const (
	// sniffSize is enough of a file to recognize any compression or archive: it is one header of a tar.
	sniffSize = 512
	// maxLayers admits what Firehose writes when it compresses records that were already compressed.
	maxLayers = 2
)

var errLayers = errors.New("the file is compressed more than twice; take off a layer, and write it again")

// Unpacker takes the compression off one stream after another, and is the reader of what lies beneath.
// The zero value is ready to open.
type Unpacker struct {
	store  Stream
	plain  *headed
	heads  [maxLayers + 1]headed
	layers [maxLayers]decompressors
}

// Open starts on a stream, which need not be compressed.
func (u *Unpacker) Open(stream io.Reader, allowance *Allowance, room format.Room) error {
	u.store = NewStream(stream)
	var source io.Reader = &u.store
	for layer := 0; ; layer++ {
		u.plain = &u.heads[layer]
		if err := u.plain.open(source); err != nil {
			return u.store.explain(err)
		}
		c := codecOf(u.Head())
		switch {
		case c.open == nil:
			return nil
		case layer == maxLayers:
			return errLayers
		case c.memory != nil:
			AwaitOnce(room, c.memory(u.Head()))
		}
		var err error
		if source, err = c.open(&u.layers[layer], u.plain); err != nil {
			return u.store.explain(err)
		}
		if !c.trusted || layer > 0 || !allowance.trusting {
			source = metered{source, allowance}
		}
	}
}

// Head is the start of what lies beneath: enough to recognize it by.
func (u *Unpacker) Head() []byte { return u.plain.head }

// Compressed reports whether the stream had any layer.
func (u *Unpacker) Compressed() bool { return u.plain != &u.heads[0] }

// Read passes on the stream's own errors unchanged, and explains any other.
func (u *Unpacker) Read(p []byte) (int, error) {
	n, err := u.plain.Read(p)
	if err != nil && (err != io.EOF || u.store.err != nil) {
		err = u.store.explain(err)
	}
	return n, err
}

// Close lets go of the stream, and keeps the decompressors for the next.
func (u *Unpacker) Close() {
	u.store = Stream{}
	for i := range u.heads {
		u.heads[i].rest = nil
	}
}

// headed is a stream whose start can be looked at before it is read.
type headed struct {
	buffer       [sniffSize]byte
	head, unread []byte
	// rest is nil once the stream has ended.
	rest io.Reader
}

func (h *headed) open(source io.Reader) error {
	// Not io.ReadFull, which reports a short stream and a cut one alike.
	size := 0
	for h.rest = source; h.rest != nil && size < sniffSize; {
		n, err := source.Read(h.buffer[size:])
		if size += n; err == io.EOF {
			h.rest = nil
		} else if err != nil {
			return err
		}
	}
	h.head, h.unread = h.buffer[:size], h.buffer[:size]
	return nil
}

func (h *headed) Read(p []byte) (int, error) {
	switch {
	case len(h.unread) > 0:
		n := copy(p, h.unread)
		h.unread = h.unread[n:]
		return n, nil
	case h.rest == nil:
		return 0, io.EOF
	}
	n, err := h.rest.Read(p)
	if err == io.EOF {
		h.rest = nil
	}
	return n, err
}
