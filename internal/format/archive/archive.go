// Package archive reads the members of zip and tar archives, one after another and with nothing written to disk.
package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

var (
	// ErrNone is what Open says of a file that is no archive.
	ErrNone = errors.New("the file is no archive")
	// ErrNested fails an archive that holds another.
	ErrNested = errors.New("it is an archive inside an archive, which is not read; unpack the outer one into the source")
)

// Member is one entry of an archive, other than a folder.
type Member struct {
	// Name is its path in the archive.
	Name string
	Size int64
	// Special marks a link, a device or a pipe, which has no content of its own.
	Special bool
}

// entries is a zip or a tar.
type entries interface {
	// next returns io.EOF after the last member.
	next() (Member, error)
	content() (io.Reader, error)
}

// Reader reads one archive. It is large: keep one, and Open it for each archive.
type Reader struct {
	in        format.Input
	options   options.Options
	allowance input.Allowance
	// outer takes the compression off the archive, and inner off the member in hand.
	outer, inner input.Unpacker
	entries      entries
	member       Member
}

// Open looks at a file's first bytes, beneath any compression, and returns ErrNone unless they are an archive's.
func (r *Reader) Open(in format.Input, o options.Options) error {
	r.in, r.options, r.allowance, r.entries = in, o, input.NewAllowance(in.Size, o.Format), nil
	switch err := r.outer.Open(in.Stream, &r.allowance, in.Room); {
	case err != nil:
		return ErrNone
	case input.IsTar(r.outer.Head()):
		r.entries = newTar(&r.outer, r.allowance)
		return nil
	case !input.IsZip(r.outer.Head()):
		return ErrNone
	case r.outer.Compressed():
		var err error
		if in, err = r.hold(explaining{&r.outer}, 0); err != nil {
			return err
		}
	}
	zip, err := OpenZip(in, o, &r.allowance)
	if err != nil {
		return err
	}
	r.entries = &zipEntries{zip: zip}
	return zip.refuseDocument()
}

// Names lists the members before they are read. Only a zip can: for a tar it returns none.
func (r *Reader) Names() (names []string) {
	if z, ok := r.entries.(*zipEntries); ok {
		for _, f := range z.zip.files {
			if m, ok := zipMember(f); ok {
				names = append(names, m.Name)
			}
		}
	}
	return names
}

// Next moves to the next member. After the last it returns io.EOF.
func (r *Reader) Next() (_ Member, err error) {
	if r.member, err = r.entries.next(); err != nil && err != io.EOF {
		err = input.Damaged("archive", err)
	}
	return r.member, err
}

// cleanName spells a path in one way, whichever program wrote it: ./a\b.csv is a/b.csv.
func cleanName(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// Stream returns the member in hand, beneath any compression of its own, for a format that reads from start to end.
func (r *Reader) Stream() (format.Input, error) {
	if err := r.openMember(); err != nil {
		return format.Input{}, err
	}
	if input.IsZip(r.inner.Head()) {
		return format.Input{}, ErrNested
	}
	in := r.in
	in.Size, in.Stream, in.At = r.member.Size, &r.inner, nil
	return in, nil
}

// Held returns the member in hand in memory, for a format that reads at any offset.
func (r *Reader) Held() (format.Input, error) {
	if err := r.openMember(); err != nil {
		return format.Input{}, err
	}
	in, err := r.hold(&r.inner, r.member.Size)
	if err != nil || !input.IsZip(r.inner.Head()) {
		return in, err
	}
	// What a workbook unpacks to is part of what its archive does.
	zip, err := OpenZip(in, r.options, &r.allowance)
	if err == nil && zip.refuseDocument() == nil {
		err = ErrNested
	}
	return in, err
}

func (r *Reader) openMember() error {
	content, err := r.entries.content()
	if err != nil {
		return err
	}
	if err := r.inner.Open(explaining{content}, &r.allowance, r.in.Room); err != nil {
		return err
	}
	if input.IsTar(r.inner.Head()) {
		return ErrNested
	}
	return nil
}

// Verify reads whatever is left of the member in hand, since its checksum comes last.
func (r *Reader) Verify() error {
	_, err := io.Copy(io.Discard, &r.inner)
	return err
}

// hold reads a stream of at least the expected size into memory.
func (r *Reader) hold(stream io.Reader, expected int64) (format.Input, error) {
	const leastBuffer = 64 << 10
	limit := r.options.Service.WorkingMemory() / 4
	var data []byte
	// The byte to spare lets the read see the end.
	for size := max(expected+1, leastBuffer); expected <= limit && int64(len(data)) <= limit; size = min(2*size, limit+1) {
		input.AwaitOnce(r.in.Room, 2*size)
		data = append(make([]byte, 0, size), data...)
		n, err := io.ReadFull(stream, data[len(data):size])
		// The streams explain their own ends, so these errors are ReadFull's.
		if data = data[:len(data)+n]; err == io.EOF || err == io.ErrUnexpectedEOF {
			in := r.in
			in.Size, in.Stream, in.At = int64(len(data)), bytes.NewReader(data), bytes.NewReader(data)
			return in, nil
		} else if err != nil {
			return format.Input{}, err
		}
	}
	return format.Input{}, fmt.Errorf("it can be read only by holding it in memory, where there is room for %s; "+
		"unpack it into the source, or raise --memory-limit", display.Bytes(limit))
}

// Close lets go of the archive, and keeps the buffers for the next.
func (r *Reader) Close() {
	r.in, r.entries = format.Input{}, nil
	r.outer.Close()
	r.inner.Close()
}

// explaining says of a library's errors that it is the archive that is cut or damaged.
type explaining struct{ io.Reader }

func (e explaining) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = input.Damaged("archive", err)
	}
	return n, err
}
