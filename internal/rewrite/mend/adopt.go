package mend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// ErrNoFilesNamed is the error of an adoption that has nothing to go by.
var ErrNoFilesNamed = options.Usagef("say which files are in the table, with either --path-column NAME or --files-from an export of cloud_files_state. " +
	"--path-prefix OLD=NEW alone will do where this pipeline has loaded files below OLD, and NEW leads to SOURCE")

// AdoptRequest says which of a source's files another loader has put in the table.
type AdoptRequest struct {
	Source     *discovery.Source
	SourceName string
	// They are named by PathColumn, a path in the table, or by Export, the files of an export of cloud_files_state.
	// The pipeline's own ledger also names those that it has below one of Prefixes.
	PathColumn string
	Export     *discovery.Source
	Prefixes   []Prefix
}

// Adopted is the account of an adoption.
type Adopted struct {
	DryRun bool `json:"dry_run"`
	// Files are recorded as loaded. Of those, GoneFiles are not in the source now.
	Files     int `json:"files"`
	GoneFiles int `json:"gone_files"`
	// KnownFiles were in the ledger already.
	KnownFiles int `json:"known_files"`
	// NewFiles are in the source and not in the table: the next load takes them.
	NewFiles int `json:"new_files"`
	// RowsWithoutPath have a null in the path column, so their files may be among the new.
	RowsWithoutPath int64 `json:"rows_without_path"`
	// NotIngested counts the export's files that were left out, by their ingestion_state.
	NotIngested   map[string]int `json:"not_ingested"`
	TableVersion  int64          `json:"table_version"`
	SchemaVersion int64          `json:"schema_version"`
}

// Adopt records the files as loaded, and stores the table's schema as the pipeline's. It changes no row.
func Adopt(ctx context.Context, c Config, request AdoptRequest) (result *Adopted, err error) {
	request.Prefixes = withFolders(request.Prefixes)
	err = c.transact(ctx, table.Redo, func(tx *table.Transaction) error {
		a := &adoption{Config: c, AdoptRequest: request, tx: tx, folderKeys: map[string]bool{}}
		a.result, result = Adopted{DryRun: c.DryRun, NotIngested: map[string]int{}, TableVersion: tx.Head.Version}, &a.result
		return a.run(ctx)
	})
	return result, err
}

// adoption is one attempt.
type adoption struct {
	Config
	AdoptRequest
	tx     *table.Transaction
	result Adopted
	// pending are the source's files that have not yet been compared with the ledger; one to load has no State.
	pending []state.Entry
	// folderKeys are the keys of the adopted files' key=value folders, in lower case.
	folderKeys map[string]bool
}

func (a *adoption) run(ctx context.Context) error {
	head := a.tx.Head
	if head.Schema == "" {
		return fmt.Errorf("there is no table at %s to adopt; silt load makes a new one", a.Table.Data.URL(""))
	}
	if (a.Options.Keyed.On() || head.KeyedBy != "") && !head.Manifest.Keyed.On() {
		return errAdoptKeyed
	}
	t, err := rewrite.SchemaOf(head)
	if err != nil {
		return err
	}
	files, err := a.loadedFiles(ctx, t)
	if err == nil {
		err = a.stage(ctx, files)
	}
	if err == nil {
		a.result.SchemaVersion, err = a.storeSchema(ctx, t)
	}
	if err != nil || a.DryRun {
		return err
	}
	// A source that has moved keeps its format. The next batch would otherwise detect one, from what may be only strays.
	moved, _ := MovedSource(head.Manifest.Sources, a.Prefixes)
	committed, err := a.tx.Commit(ctx, table.Append{
		Operation: "ADOPT", Sources: batch.NewOrigin(a.Options, a.SourceName, head.Manifest.Sources).Record(moved.Format),
		Schema: &table.Schema{Version: a.result.SchemaVersion, On: func(headSchema string) (string, error) { return headSchema, nil }},
	})
	a.result.TableVersion = committed.Version
	return err
}

// stage records each file at the version that it has now, so that a later change to it is noticed.
func (a *adoption) stage(ctx context.Context, files *loadedFiles) error {
	for f, err := range listing.All(ctx, a.Source) {
		if err != nil {
			return err
		}
		e := state.Entry{URL: f.URL, Version: f.Version, Digest: f.Digest, Size: f.Size, Modified: f.Modified}
		if err := files.take(ctx, &e); err != nil {
			return err
		} else if e.State == state.Loaded {
			a.noteFolders(f.Key)
		}
		if err := a.add(ctx, e); err != nil {
			return err
		}
	}
	for e := range files.rest() {
		if err := a.add(ctx, e); err != nil {
			return err
		}
	}
	return a.flush(ctx)
}

func (a *adoption) add(ctx context.Context, e state.Entry) error {
	e.SchemaVersion = rewrite.AdoptedSchema
	if a.pending = append(a.pending, e); int64(len(a.pending)) < a.filesAtOnce() {
		return nil
	}
	return a.flush(ctx)
}

func (a *adoption) flush(ctx context.Context) error {
	var urls, formerURLs []string
	for _, e := range a.pending {
		urls = append(urls, e.URL)
		for _, path := range e.FormerPaths() {
			formerURLs = append(formerURLs, spelling.URL(path))
		}
	}
	former, err := lookupMoved(ctx, a.tx.Head, formerURLs)
	if err != nil {
		return err
	}
	known, err := a.tx.Head.Lookup(ctx, urls)
	if err != nil {
		return err
	}
	var entries []state.Entry
	for _, e := range a.pending {
		entries = append(entries, a.entriesFor(e, known[e.URL], original(e, former))...)
	}
	if a.pending = a.pending[:0]; a.DryRun {
		return nil
	}
	return a.tx.Stage(ctx, entries)
}

// entriesFor counts a file, given what the ledger has under its own URL and under a former one.
func (a *adoption) entriesFor(e, own, old state.Entry) []state.Entry {
	gone, moves := e.Version == state.AnyVersion, old.LoadedVersion != "" || old.State == state.Unloaded
	skipped := !moves && old.State == state.Skipped && e.Rows == 0
	switch {
	case own.LoadedVersion != "" && (own.SameAs() == "" || !moves || gone), skipped && gone, own.KeepsOut(e.Version), own.State == state.Unloaded && gone:
		a.result.KnownFiles++
		return nil
	case old.State == state.Unloaded:
		a.result.KnownFiles++
		return move(old, e)
	case skipped && old.Size == e.Size:
		a.result.KnownFiles++
		e.State, e.Reason, e.Former = old.State, old.Reason, ""
		return []state.Entry{e}
	case skipped, e.State == "":
		a.result.NewFiles++
		return nil
	case gone:
		a.result.GoneFiles++
	}
	if a.result.Files++; moves {
		return move(old, e)
	}
	return []state.Entry{e}
}

func (a *adoption) noteFolders(key string) {
	parts := strings.Split(key, "/")
	for _, folder := range parts[:len(parts)-1] {
		if name, _, ok := strings.Cut(folder, "="); ok {
			a.folderKeys[strings.ToLower(name)] = true
		}
	}
}

// storeSchema makes the table's schema the pipeline's first, unless it has one.
func (a *adoption) storeSchema(ctx context.Context, t schema.Type) (int64, error) {
	store := schema.NewStore(a.Schemas)
	if latest, found, err := store.Latest(ctx); found || err != nil {
		return latest.Number, err
	}
	isFolder := func(name string) bool {
		if listed := a.Options.Schema.PartitionColumns; listed != nil {
			return slices.ContainsFunc(listed, func(key string) bool { return strings.EqualFold(key, name) })
		}
		return a.folderKeys[strings.ToLower(name)]
	}
	first := schema.Version{Time: time.Now(), TableVersion: a.tx.Head.Version}
	first.Data = t.Only(func(name string) bool { return !a.ownColumn(name) && !isFolder(name) })
	first.Partition = t.Only(func(name string) bool { return !a.ownColumn(name) && isFolder(name) })
	if a.DryRun {
		return 0, nil
	}
	if err := store.Create(ctx, first); !errors.Is(err, fs.ErrExist) {
		return 0, err
	}
	return 0, nil
}
