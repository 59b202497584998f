package iceberg

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

// Iceberg names each file by its whole URL, and engines spell one URL in several ways.
var (
	localScheme = regexp.MustCompile(`^file:/+`)
	s3Scheme    = regexp.MustCompile(`^s3[an]://`)
)

func plain(path string) string {
	if strings.HasPrefix(path, "s3://") {
		return path
	}
	return s3Scheme.ReplaceAllLiteralString(localScheme.ReplaceAllLiteralString(path, "/"), "s3://")
}

func (d *document) pathOf(key string) string { return strings.TrimSuffix(d.Location, "/") + "/" + key }

// keyOf returns a file's key in the table's store.
func (s *snapshot) keyOf(path string) (string, error) {
	if key, within := strings.CutPrefix(path, s.pathOf("")); within {
		return key, nil
	} else if key, within := strings.CutPrefix(plain(path), plain(s.pathOf(""))); within {
		return key, nil
	}
	return path, fmt.Errorf("%s is %w", path, errOutside)
}

var errOutside = refusal.Errorf("outside the table's folder, where Silt does not read")

// checkLocation refuses to write to a table that has been moved or copied. Its metadata names the files of the original.
func (s *snapshot) checkLocation() error {
	root := s.log.Data.URL("")
	if s.pathOf("") == root || stores.IsPending(s.log.Data) {
		return nil
	}
	if l, err := stores.ParseLocation(plain(s.Location)); err == nil && l.Folder().URL() == root {
		return nil
	}
	return refusal.Errorf("the Iceberg table in %s says that it is in %s. Iceberg names each file by its whole path, so a table can't be moved or copied: "+
		"use it where it was made, or load a new one. If its catalog has just moved it, start Silt again", root, s.Location)
}

func (s *snapshot) read(ctx context.Context, path string) ([]byte, error) {
	if own := s.log.ownList.Load(); own != nil && s.pathOf(own.key) == path {
		return own.content, nil
	}
	key, err := s.keyOf(path)
	if err != nil {
		return nil, err
	}
	content, err := stores.ReadAll(ctx, s.log.Data, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return content, nil
}

// storedFile is a file that a commit writes, under a name that is used nowhere else.
type storedFile struct {
	key     string
	content []byte
}

func (s *snapshot) put(ctx context.Context, f storedFile) error {
	if err := stores.Put(ctx, s.log.Data, f.key, f.content); err != nil {
		return fmt.Errorf("write %s: %w", s.log.Data.URL(f.key), err)
	}
	return nil
}
