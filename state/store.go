package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strconv"
	"strings"

	"github.com/silt/silt/storage"
)

const (
	manifestDir = "manifests/"
	runDir      = "runs/"
)

// ErrUnreadable marks a stored object that is damaged, or in a later release's format.
var ErrUnreadable = errors.New("the pipeline's state can't be read")

// Store holds the manifests and runs of one pipeline. It is safe for concurrent use.
type Store struct {
	objects storage.Store
	budget  budget
	indexes indexCache
}

// NewStore returns the ledger kept at the root of a store.
func NewStore(objects storage.Store) *Store {
	b := newBudget()
	return &Store{objects: objects, budget: b, indexes: indexCache{budget: b.indexBytes}}
}

// UniqueName returns a name that carries the seq from which its writer started.
func UniqueName(seq int64) string {
	return fmt.Sprintf("%012d-%s", seq, strings.ToLower(rand.Text()))
}

// SeqOf reads the seq back from a file name that is a UniqueName and ".parquet".
func SeqOf(name string) (seq int64, ok bool) {
	name, ok = strings.CutSuffix(name, ".parquet")
	digits, random, _ := strings.Cut(name, "-")
	seq, err := strconv.ParseInt(digits, 10, 64)
	return seq, ok && err == nil && len(digits) == 12 && random != "" && !strings.ContainsAny(random, "-./")
}

// Object is a stored manifest or part of a run.
type Object struct {
	storage.Object
	// Started is the seq from which its writer started; -1 for a pipeline's first manifest.
	Started int64
	// Manifest is its id, if it is a manifest.
	Manifest ID
}

// Manifests lists the stored manifests from a seq on, oldest first. Most were never true, or are no longer.
func (s *Store) Manifests(ctx context.Context, from int64) iter.Seq2[Object, error] {
	q := storage.Query{Prefix: manifestDir, After: strings.TrimSuffix(ID(from<<randomBits).key(), manifestSuffix)}
	return s.list(ctx, q, func(o *Object, name string) bool {
		id, err := strconv.ParseInt(strings.TrimSuffix(name, manifestSuffix), 10, 64)
		o.Manifest, o.Started = ID(id), ID(id).Seq()-1
		return err == nil
	})
}

// Parts lists the stored parts of runs, oldest first.
func (s *Store) Parts(ctx context.Context) iter.Seq2[Object, error] {
	return s.list(ctx, storage.Query{Prefix: runDir}, func(o *Object, name string) (ok bool) {
		o.Started, ok = SeqOf(name)
		return ok
	})
}

func (s *Store) list(ctx context.Context, q storage.Query, recognize func(o *Object, name string) bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for stored, err := range s.objects.List(ctx, q) {
			if err != nil {
				if !errors.Is(err, fs.ErrNotExist) {
					yield(Object{}, fmt.Errorf("list %s: %w", s.objects.URL(q.Prefix), err))
				}
				return
			}
			o := Object{Object: stored}
			if recognize(&o, strings.TrimPrefix(stored.Key, q.Prefix)) && !yield(o, nil) {
				return
			}
		}
	}
}

func (s *Store) unreadable(key string, cause error) error {
	return fmt.Errorf("%w: %s: %v", ErrUnreadable, s.objects.URL(key), cause) //nolint:errorlint // the cause must not pass for the store's
}

// create writes under a unique name, so an object that is already there is this one, from a request that was retried.
func (s *Store) create(ctx context.Context, key string, data []byte) error {
	if err := s.objects.Create(ctx, key, data); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("write %s: %w", s.objects.URL(key), err)
	}
	return nil
}
