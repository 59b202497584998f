package mend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	ingested     = "INGESTED"
	unknownState = "NULL"
)

// readExport adds the files that were ingested. In an export that says so of none, as from an older runtime, a file with no state counts.
func (a *adoption) readExport(ctx context.Context, add func(path string, rows int64) error) error {
	counts := map[string]int{}
	if err := a.eachExported(ctx, func(_, state string) error { counts[state]++; return nil }); err != nil {
		return err
	}
	wanted := ingested
	if counts[ingested] == 0 {
		wanted = unknownState
	}
	delete(counts, wanted)
	a.result.NotIngested = counts
	return a.eachExported(ctx, func(path, state string) error {
		if state != wanted {
			return nil
		}
		return add(path, 0)
	})
}

func (a *adoption) eachExported(ctx context.Context, visit func(path, state string) error) error {
	for file, err := range listing.All(ctx, a.Export) {
		if err != nil {
			return err
		}
		err = readRecords(ctx, a.Export, file, func(record value.Value) error {
			path := text(record, "path")
			if path == "" {
				return errors.New("a record has no path: export SELECT * FROM cloud_files_state(…), with its header if as CSV")
			}
			return visit(path, strings.ToUpper(cmp.Or(text(record, "ingestion_state"), unknownState)))
		})
		if err != nil {
			return fmt.Errorf("--files-from %s: %w", file.URL, err)
		}
	}
	return nil
}

func text(record value.Value, name string) string {
	for member := range record.Items() {
		if strings.EqualFold(string(member.Name()), name) && member.Kind() != value.Null {
			return string(member.Text())
		}
	}
	return ""
}

func readRecords(ctx context.Context, source *discovery.Source, file discovery.File, visit func(value.Value) error) error {
	name, err := formats.Detect([]string{file.Key})
	if err != nil {
		return errors.New("its name must end in .csv, .json or .parquet")
	}
	kind, err := formats.Lookup(name)
	if err != nil {
		return err
	}
	opener, err := kind.New(options.Default())
	if err != nil {
		return err
	}
	stream, err := source.Store.Open(ctx, file.Key, storage.Range{Version: file.Version})
	if err != nil {
		return err
	}
	defer stream.Close()
	reader, err := opener.Open(format.Input{
		URL: file.URL, Size: file.Size, Stream: stream, At: stores.ReaderAt(ctx, source.Store, file.Key, file.Version), Notice: func(string) {},
	})
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		record, err := reader.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", reader.Line(), err)
		}
	}
}
