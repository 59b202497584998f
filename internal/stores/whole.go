package stores

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/silt/silt/storage"
)

// ReadAll returns the current content of an object.
func ReadAll(ctx context.Context, s storage.Store, key string) ([]byte, error) {
	return ReadRange(ctx, s, key, storage.Range{})
}

// ReadRange returns what Open reads.
func ReadRange(ctx context.Context, s storage.Store, key string, span storage.Range) ([]byte, error) {
	r, err := s.Open(ctx, key, span)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// A known length is read into one allocation, unless it is too large to take on trust.
	data := bytes.NewBuffer(make([]byte, 0, min(max(span.Length, 0), 16<<20)+bytes.MinRead))
	_, err = data.ReadFrom(r)
	return data.Bytes(), err
}

// Put replaces whatever is at the key.
func Put(ctx context.Context, s storage.Store, key string, data []byte) error {
	w, err := s.NewWriter(ctx, key)
	if err != nil {
		return err
	}
	return writeAll(w, data)
}

func writeAll(w storage.Writer, data []byte) error {
	if _, err := w.Write(data); err != nil {
		w.Abort()
		return err
	}
	return w.Close()
}

// ReaderAt reads an object by one ranged request for each call, pinned to the version if there is one.
func ReaderAt(ctx context.Context, s storage.Store, key, version string) io.ReaderAt {
	return readerAt{ctx, s, key, version}
}

type readerAt struct {
	ctx          context.Context
	store        storage.Store
	key, version string
}

func (a readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	r, err := a.store.Open(a.ctx, a.key, storage.Range{Version: a.version, Offset: offset, Length: int64(len(p))})
	if err != nil {
		return 0, err
	}
	defer r.Close()
	// Not io.ReadFull, which reports the object's end and a cut connection alike.
	n := 0
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if n == len(p) && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// Digest spells an object's Digest. The size is part of it because a store may take the sum from the writer, unchecked.
func Digest(md5 []byte, size int64) string { return fmt.Sprintf("%x-%d", md5, size) }

// Requests is how many small requests to the source are made at once.
const Requests = 32
