package mend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// Prefix says that the other loader's paths that start with Old are those that start with New.
type Prefix struct{ Old, New string }

// loadedFiles reads the other loader's paths, and refuses if they do not seem to be the source's.
func (a *adoption) loadedFiles(ctx context.Context, t schema.Type) (*loadedFiles, error) {
	files := newLoadedFiles(a.Source)
	byLedger := a.PathColumn == "" && a.Export == nil
	files.ours = byLedger || len(a.tx.Head.Pipelines) > 0 && slices.Contains(options.Default().Schema.PathColumns(), a.PathColumn)
	root, anyInside, stranger := a.Source.Root(), false, ""
	var folders folderCache
	add := func(path string, rows int64) error {
		mapped := a.mapPrefix(path)
		url := folders.canonical(mapped)
		switch {
		case strings.HasPrefix(spelling.URL(url), root) || strings.HasPrefix(url, root) || strings.HasPrefix(decoded(url), root):
			anyInside = true
		case url == "" || !strings.Contains(mapped, "://"):
			// A mount's path, such as /Volumes/…, may well be a file of the source, which would then be loaded twice.
			return unmapped(path, root)
		default:
			stranger = path
		}
		if files.add(url, path, rows); files.size > a.Options.Service.MemoryLimit/2 {
			return refusal.Errorf("the paths of more than %s do not fit within --memory-limit: raise it", display.Count(len(files.named), "file"))
		}
		return nil
	}
	err := a.readLedger(ctx, add)
	if err == nil && a.Export != nil {
		err = a.readExport(ctx, add)
	} else if err == nil && a.PathColumn != "" {
		err = a.readPathColumn(ctx, t, add)
	}
	switch {
	case err != nil:
		return nil, err
	case len(files.named) == 0 && byLedger:
		return nil, ErrNoFilesNamed
	case len(files.named) == 0:
		return nil, errors.New("no loaded file is named, so there is nothing to adopt; to load the whole source into this table, give silt load --allow-existing-table")
	case !anyInside:
		return nil, unmapped(stranger, root)
	}
	return files, nil
}

func unmapped(path, root string) error {
	return fmt.Errorf("the loaded file %s is not under the source %s: say how its paths begin there, with --path-prefix OLD=NEW", path, root)
}

// mapPrefix applies the longest prefix that fits.
func (a *adoption) mapPrefix(path string) string {
	var best Prefix
	for _, p := range a.Prefixes {
		if strings.HasPrefix(path, p.Old) && len(p.Old) > len(best.Old) {
			best = p
		}
	}
	rest := path[len(best.Old):]
	// New may be typed as SOURCE is, with parameters.
	best.New, _, _ = strings.Cut(best.New, "?")
	if strings.HasSuffix(best.Old, "/") || strings.HasPrefix(rest, "/") && best.Old != "" {
		return strings.TrimSuffix(best.New, "/") + "/" + strings.TrimPrefix(rest, "/")
	}
	return best.New + rest
}

// folderCache remembers the last folder, since files of one folder come together.
type folderCache struct{ given, folder string }

// canonical spells a path's folder as the ledger does, or is empty for one in no store that Silt knows.
func (c *folderCache) canonical(path string) string {
	cut := strings.LastIndexByte(path, '/') + 1
	if location := path[:cut]; location != c.given {
		c.given, c.folder = location, ""
		if local, ok := strings.CutPrefix(location, "file:"); ok && !strings.HasPrefix(local, "//") {
			location = local
		}
		location = strings.Replace(location, "s3n://", "s3://", 1)
		if l, err := stores.ParseLocation(location); err == nil && (strings.Contains(location, "://") || !strings.Contains(location, ":/") || filepath.IsAbs(location)) {
			c.folder = l.Folder().URL()
		}
	}
	if c.folder == "" {
		return ""
	}
	return c.folder + path[cut:]
}

func (a *adoption) readPathColumn(ctx context.Context, t schema.Type, add func(path string, rows int64) error) error {
	steps, err := schema.ParsePath(a.PathColumn)
	if err != nil {
		return options.Usagef("--path-column: %v", err)
	}
	narrow, ok := narrowTo(t, steps)
	if !ok {
		return options.Usagef("--path-column: the table has no STRING column %s. Its columns are %s", a.PathColumn, t.DDL())
	}
	head := a.tx.Head
	reader := datafile.NewReader(a.Table.Data, narrow, head.Mapping)
	for file, err := range head.Files(ctx) {
		if err != nil {
			return err
		}
		for rows, err := range reader.Batches(ctx, file) {
			if err != nil {
				return err
			}
			leaf := rows.Root.Leaves[0]
			a.result.RowsWithoutPath += int64(rows.Rows - leaf.Count())
			for from, i := 0, 1; i <= leaf.Count(); i++ {
				path := leaf.At(from)
				if i < leaf.Count() && bytes.Equal(leaf.At(i), path) {
					continue
				}
				// Spark's input_file_name gives an empty string where it does not know.
				if len(path) == 0 {
					a.result.RowsWithoutPath += int64(i - from)
				} else if err := add(string(path), int64(i-from)); err != nil {
					return err
				}
				from = i
			}
		}
	}
	return nil
}

// narrowTo leaves of a struct only the string at a path.
func narrowTo(t schema.Type, steps []string) (_ schema.Type, ok bool) {
	if len(steps) == 0 {
		return t, t.Kind == schema.String
	}
	i := t.Index(steps[0])
	if i < 0 {
		return t, false
	}
	field := t.Fields[i]
	field.Type, ok = narrowTo(field.Type, steps[1:])
	return schema.StructOf(field), ok
}
