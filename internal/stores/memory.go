package stores

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/storage"
)

type memory struct {
	name string

	mu      sync.Mutex
	objects map[string]memoryObject
	keys    []string // sorted
	writes  int
}

type memoryObject struct {
	storage.Object
	data []byte
}

// NewMemory returns an empty store at mem://name/. Its versions count its writes.
func NewMemory(name string) storage.Store {
	return &memory{name: name, objects: map[string]memoryObject{}}
}

func (m *memory) URL(key string) string { return "mem://" + m.name + "/" + key }

func (m *memory) get(ctx context.Context, key, version string) (memoryObject, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.find(ctx, key, version)
}

func (m *memory) find(ctx context.Context, key, version string) (memoryObject, error) {
	o, ok := m.objects[key]
	switch {
	case ctx.Err() != nil:
		return memoryObject{}, ctx.Err()
	case !ok:
		return memoryObject{}, fmt.Errorf("%s: %w", m.URL(key), fs.ErrNotExist)
	case version != "" && version != o.Version:
		return memoryObject{}, fmt.Errorf("%s: %w", m.URL(key), storage.ErrChanged)
	}
	return o, nil
}

func (m *memory) Stat(ctx context.Context, key string) (storage.Object, error) {
	o, err := m.get(ctx, key, "")
	return o.Object, err
}

func (m *memory) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	o, err := m.get(ctx, key, r.Version)
	if err != nil {
		return nil, err
	}
	data := o.data[min(r.Offset, o.Size):]
	if r.Length > 0 {
		data = data[:min(r.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (m *memory) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		if err := ctx.Err(); err != nil {
			yield(storage.Object{}, err)
		} else {
			each.Of(m.matching(q))(yield)
		}
	}
}

func (m *memory) matching(q storage.Query) []storage.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []storage.Object
	start, _ := slices.BinarySearch(m.keys, max(q.Prefix, q.After))
	for _, key := range m.keys[start:] {
		rest, ok := strings.CutPrefix(key, q.Prefix)
		if !ok {
			break
		}
		if key == q.After {
			continue
		}
		o := m.objects[key].Object
		if name, _, nested := strings.Cut(rest, "/"); nested && q.Shallow {
			o = storage.Object{Key: q.Prefix + name + "/", Folder: true}
		}
		if len(found) == 0 || found[len(found)-1].Key != o.Key {
			found = append(found, o)
		}
	}
	return found
}

func (m *memory) put(ctx context.Context, key string, data []byte, replace bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if at, exists := slices.BinarySearch(m.keys, key); !exists {
		m.keys = slices.Insert(m.keys, at, key)
	} else if !replace {
		return fmt.Errorf("%s: %w", m.URL(key), fs.ErrExist)
	}
	m.writes++
	object := storage.Object{Key: key, Size: int64(len(data)), Modified: time.Now(), Version: strconv.Itoa(m.writes)}
	m.objects[key] = memoryObject{object, bytes.Clone(data)}
	return nil
}

func (m *memory) Create(ctx context.Context, key string, data []byte) error {
	return m.put(ctx, key, data, false)
}

func (m *memory) Delete(ctx context.Context, key, version string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, exists := slices.BinarySearch(m.keys, key)
	if !exists {
		return ctx.Err()
	}
	if _, err := m.find(ctx, key, version); err != nil {
		return err
	}
	m.keys = slices.Delete(m.keys, at, at+1)
	delete(m.objects, key)
	return nil
}

func (m *memory) NewWriter(ctx context.Context, key string) (storage.Writer, error) {
	return &memoryWriter{commit: func(data []byte) error { return m.put(ctx, key, data, true) }}, ctx.Err()
}

type memoryWriter struct {
	bytes.Buffer
	commit func([]byte) error
	err    error
}

func (w *memoryWriter) Close() error {
	if w.commit != nil {
		w.commit, w.err = nil, w.commit(w.Bytes())
	}
	return w.err
}

func (w *memoryWriter) Abort() {
	if w.commit != nil {
		w.commit, w.err = nil, fs.ErrClosed
	}
}
