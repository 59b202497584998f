package mend

import (
	"context"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/state"
)

// UnloadRequest says which of the ledger's files to take out of the table.
type UnloadRequest struct {
	Globs []string
	// Sources give the folders from which a glob may start. None of their files is read.
	Sources []*discovery.Source
}

// Unloaded is the account of an unload.
type Unloaded struct {
	DryRun      bool  `json:"dry_run"`
	Files       int   `json:"files"`
	RemovedRows int64 `json:"removed_rows"`
	// AlreadyUnloaded matched too, and so did UntouchedFiles, which are missing or skipped and have no rows.
	AlreadyUnloaded int `json:"already_unloaded"`
	UntouchedFiles  int `json:"untouched_files"`
	Rewritten
	TableVersion int64 `json:"table_version"`
	// BadRecords counts the files' corrupt and dropped records, which may have been filed outside the table.
	BadRecords int64 `json:"-"`
}

// The reasons of an unloaded file. mayHaveRows reads them, so they must not change.
const (
	rowsRemoved = "its rows were taken out"
	hadNoRows   = "it had no rows, and is no longer tried"
)

// mayHaveRows is also true of a file that was unloaded, since another engine's RESTORE can bring its rows back.
func mayHaveRows(e state.Entry) bool {
	return e.LoadedVersion != "" || e.State == state.Unloaded && e.Reason == rowsRemoved
}

// Unload removes files' rows from the table, and keeps those files out.
func Unload(ctx context.Context, c Config, request UnloadRequest) (result *Unloaded, err error) {
	err = c.transact(ctx, table.RedoHolding, func(tx *table.Transaction) error {
		u := &unloading{Config: c, UnloadRequest: request, tx: tx}
		u.result, result = Unloaded{DryRun: c.DryRun, TableVersion: tx.Head.Version}, &u.result
		return u.run(ctx)
	})
	return result, err
}

// unloading is one attempt.
type unloading struct {
	Config
	UnloadRequest
	tx     *table.Transaction
	result Unloaded
	// hadRows reports that one of the files was loaded.
	hadRows bool
}

func (u *unloading) run(ctx context.Context) error {
	head, r := u.tx.Head, &u.result
	if head.KeyedBy != "" {
		return options.Usagef("the table is keyed, so a file's changes can't be taken back: the rows that they replaced are gone. " +
			"To put it right, load a file with later changes to those keys")
	}
	picked, err := selectFiles(ctx, head, u.Globs, u.Sources)
	if err != nil {
		return err
	}
	isFile := func(e state.Entry) bool { return e.SameAs() == "" }
	rows, err := u.FindRows(ctx, head, picked.entries(ctx, func(e state.Entry) bool { return isFile(e) && mayHaveRows(e) }))
	if err != nil {
		return err
	}
	for entries, err := range each.Chunks(each.Pick(picked.entries(ctx, isFile), u.entryFor), int(u.filesAtOnce())) {
		if err == nil && !u.DryRun {
			err = u.tx.Stage(ctx, entries)
		}
		if err != nil {
			return err
		}
	}
	if r.Files+r.AlreadyUnloaded+r.UntouchedFiles == 0 {
		return noFileMatches(u.Globs)
	}
	r.RemovedRows = rows.Rows
	r.countRewritten(rows.Mixed, rows.OtherRows)
	if u.DryRun || r.Files == 0 && r.RemovedRows == 0 {
		return nil
	}
	change := table.Unload{Erases: u.hadRows || r.RemovedRows > 0}
	if change.Remove, change.Add, err = rows.Erase(ctx, u.tx); err != nil {
		return err
	}
	committed, err := u.tx.Commit(ctx, change)
	r.TableVersion = committed.Version
	return err
}

// entryFor counts a file, and returns its new entry if it needs one.
func (u *unloading) entryFor(e state.Entry) (_ state.Entry, changes bool) {
	reason := rowsRemoved
	switch {
	case e.State == state.Unloaded:
		u.result.AlreadyUnloaded++
		return e, false
	case e.LoadedVersion != "":
		u.hadRows = true
	case e.State == state.Failed || e.State == state.Stuck:
		reason = hadNoRows
	default:
		u.result.UntouchedFiles++
		return e, false
	}
	u.result.Files++
	u.result.BadRecords += e.CorruptRows + e.Shaped.DroppedRows
	return e.Unload(reason), true
}
