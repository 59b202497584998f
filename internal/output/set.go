// Package output writes column batches to a table's data files: it routes
// partitions, and lets many goroutines share files of about the target size.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/silt/silt/internal/parquetout"
	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/storage"
)

// maxOpenFiles bounds the upload buffers of a table with many partitions.
const maxOpenFiles = 16

// Config describes the files of one schema.
type Config struct {
	Store storage.Store
	// Type is the table's schema, partition columns included.
	Type        schema.Type
	PartitionBy []string
	Parquet     parquetout.Options
	// NewName returns an unused name for a file. Calls to it never overlap.
	NewName    func() string
	TargetSize int64
	// RowGroupBytes is how much each Writer may hold.
	RowGroupBytes int
}

// File is a finished data file.
type File struct {
	// Key is its key in the store, not yet escaped as a URI.
	Key        string
	Size, Rows int64
	// Partition is keyed by physical column name; nil stands for null.
	Partition map[string]*string
	// Stats is Delta's statistics JSON.
	Stats string
	// Sources are the numbers given with the batches that it may have rows of, in order.
	Sources []int
}

// Set is a group of files in the making. It is safe for concurrent use.
type Set struct {
	config Config
	layout partitioning

	mu sync.Mutex
	// open has the most recently written file last.
	open   []*openFile
	closed []File
}

type openFile struct {
	File
	partitionID string
	upload      storage.Writer
	parquet     *parquetout.File
}

// NewSet returns a set with no files. It must be closed or aborted.
func NewSet(c Config) (*Set, error) {
	layout, err := newPartitioning(c.Type, c.PartitionBy)
	return &Set{config: c, layout: layout}, err
}

// write appends a row group to its partition's open file.
func (s *Set) write(ctx context.Context, p partition, group *parquetout.RowGroup, sources []int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, err := s.fileFor(ctx, p)
	if err != nil {
		group.Release()
		return err
	}
	size := int64(group.Bytes())
	f.Sources = append(f.Sources, sources...)
	if err := f.parquet.Append(group); err != nil {
		return fmt.Errorf("writing %s: %w", s.config.Store.URL(f.Key), err)
	}
	// Stop where another such group would take the file further from the target.
	if f.parquet.Size()+size/2 >= s.config.TargetSize {
		return s.finish(len(s.open) - 1)
	}
	return nil
}

func (s *Set) fileFor(ctx context.Context, p partition) (*openFile, error) {
	if i := slices.IndexFunc(s.open, func(f *openFile) bool { return f.partitionID == p.id }); i >= 0 {
		f := s.open[i]
		s.open = append(slices.Delete(s.open, i, i+1), f)
		return f, nil
	}
	if len(s.open) == maxOpenFiles {
		if err := s.finish(0); err != nil {
			return nil, err
		}
	}
	f := &openFile{File: File{Key: p.folder + s.config.NewName(), Partition: p.values}, partitionID: p.id}
	var err error
	if f.upload, err = s.config.Store.NewWriter(ctx, f.Key); err != nil {
		return nil, fmt.Errorf("writing %s: %w", s.config.Store.URL(f.Key), err)
	}
	f.parquet = parquetout.NewFile(f.upload, s.layout.stored, s.config.Parquet)
	s.open = append(s.open, f)
	return f, nil
}

func (s *Set) finish(i int) error {
	f := s.open[i]
	s.open = slices.Delete(s.open, i, i+1)
	err := f.parquet.Close()
	if err != nil {
		f.upload.Abort()
	} else {
		err = f.upload.Close()
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", s.config.Store.URL(f.Key), err)
	}
	f.Size, f.Rows, f.Stats = f.parquet.Size(), f.parquet.Rows(), f.parquet.Stats()
	slices.Sort(f.Sources)
	f.Sources = slices.Compact(f.Sources)
	s.closed = append(s.closed, f.File)
	return nil
}

// Close finishes the open files and returns all of the set's. Every Writer must have been flushed.
func (s *Set) Close() ([]File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > 0 {
		if err := s.finish(0); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.closed, func(a, b File) int { return cmp.Compare(a.Key, b.Key) })
	return s.closed, nil
}

// Abort removes the set's files, which no commit may ever have named.
func (s *Set) Abort(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.open {
		f.upload.Abort()
	}
	closed := s.closed
	s.open, s.closed = nil, nil
	return Remove(ctx, s.config.Store, closed)
}

// Remove deletes files that no commit may ever have named. What it can't delete, vacuum will.
func Remove(ctx context.Context, store storage.Store, files []File) error {
	var errs []error
	for _, f := range files {
		errs = append(errs, store.Delete(ctx, f.Key, ""))
	}
	return errors.Join(errs...)
}
