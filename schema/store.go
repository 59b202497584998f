package schema

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/silt/silt/storage"
)

const folder = "_schemas/"

// Store keeps a pipeline's schema as numbered versions, each written once. It is safe for concurrent use.
type Store struct {
	objects storage.Store
	newest  atomic.Pointer[entry]
}

// entry is a version and the object that it was read from.
type entry struct {
	version Version
	object  storage.Object
}

// NewStore returns the store at the root of a schema location.
func NewStore(objects storage.Store) *Store { return &Store{objects: objects} }

func key(number int64) string { return folder + strconv.FormatInt(number, 10) }

// Latest returns the newest version, if there is one. While nothing changes it costs two Stat calls.
func (s *Store) Latest(ctx context.Context) (Version, bool, error) {
	if known := s.newest.Load(); known != nil {
		current, err := s.stillNewest(ctx, known)
		if err != nil {
			return Version{}, false, fmt.Errorf("check the schema store: %w", err)
		}
		if current {
			return known.version, true, nil
		}
	}
	entries, err := s.list(ctx)
	if err != nil || len(entries) == 0 {
		return Version{}, false, err
	}
	newest := entries[len(entries)-1]
	if newest.version, err = s.read(ctx, newest.version.Number); err != nil {
		return Version{}, false, err
	}
	s.newest.Store(&newest)
	return newest.version, true, nil
}

func (s *Store) stillNewest(ctx context.Context, known *entry) (bool, error) {
	if _, err := s.objects.Stat(ctx, key(known.version.Number+1)); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	object, err := s.objects.Stat(ctx, known.object.Key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return object.Version == known.object.Version, err
}

// History returns every version, oldest first.
func (s *Store) History(ctx context.Context) ([]Version, error) {
	entries, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	versions := make([]Version, len(entries))
	for i, e := range entries {
		if versions[i], err = s.read(ctx, e.version.Number); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// Create stores a version. The error is fs.ErrExist if its number is taken.
func (s *Store) Create(ctx context.Context, v Version) error {
	if err := s.objects.Create(ctx, key(v.Number), v.encode()); err != nil {
		return fmt.Errorf("store schema version %d: %w", v.Number, err)
	}
	return nil
}

// maxLostRaces bounds the versions that others may store while one writer tries to.
const maxLostRaces = 100

// Retry calls try again for as long as it returns fs.ErrExist, up to 100 times. That error means that another writer
// stored the version first, so each call of try should read Latest and then Create the next version.
func Retry(try func() error) (err error) {
	for range maxLostRaces {
		if err = try(); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return fmt.Errorf("the schema store refused %d writes in a row as already there; unless that many workers are changing the schema, "+
		"look for a policy of the bucket that forbids the write: %w", maxLostRaces, err)
}

// list returns the entries in order, each with only its version's number.
func (s *Store) list(ctx context.Context) ([]entry, error) {
	var entries []entry
	for object, err := range s.objects.List(ctx, storage.Query{Prefix: folder}) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list the schema store: %w", err)
		}
		number, err := strconv.ParseInt(strings.TrimPrefix(object.Key, folder), 10, 64)
		if err == nil && number >= 0 && object.Key == key(number) {
			entries = append(entries, entry{Version{Number: number}, object})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return int(a.version.Number - b.version.Number) })
	return entries, nil
}

func (s *Store) read(ctx context.Context, number int64) (Version, error) {
	reader, err := s.objects.Open(ctx, key(number), storage.Range{})
	if err != nil {
		return Version{}, fmt.Errorf("read schema version %d: %w", number, err)
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if err != nil {
		return Version{}, fmt.Errorf("read schema version %d: %w", number, err)
	}
	version, err := decodeVersion(number, content)
	if err != nil {
		return Version{}, fmt.Errorf("can't read %s: %w", s.objects.URL(key(number)), err)
	}
	return version, nil
}
