package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// FileLoader is a Loader, or a test's wrapper around one.
type FileLoader interface {
	Expectations() []options.Expectation
	Load(context.Context, Request) (*Result, error)
	Record(context.Context, Table) (version int64, err error)
	Check(context.Context, Table) error
}

// Builder is the one step from source files to a table.Change. A worker calls Load once, and a replay once for each group of
// its files. Load makes no ledger entries: the caller makes them with Entry, and adds them to Entries or stages them.
type Builder struct {
	table.Append
	tx *table.Transaction
	// next is the table as the loads so far would leave it.
	next Table
	// schemaVersion and expectations are those of the last load.
	schemaVersion int64
	expectations  []options.Expectation
	// keying is set for a keyed table, newestFile is when the newest loaded file landed, and merge is what Finish made of them.
	keying     table.Keying
	newestFile time.Time
	merge      table.Merge
}

// Expectations are those that an Outcome's Shaped.Broken counts, in its order.
func (l *Loader) Expectations() []options.Expectation { return l.config.Options.Shaping.Expectations() }

// NewBuilder starts a change that a transaction is to commit.
func NewBuilder(tx *table.Transaction) *Builder { return &Builder{tx: tx, next: TableOf(tx.Head)} }

// SampleOf returns a Request's Sample for a source.
func SampleOf(source *discovery.Source) func(context.Context, int) ([]discovery.File, error) {
	return func(ctx context.Context, limit int) ([]discovery.File, error) {
		return listing.First(ctx, source, limit)
	}
}

// Load reads a request's files, and adds their data files and their schema to the change. It sets the request's Table and NewName.
func (b *Builder) Load(ctx context.Context, loader FileLoader, request Request) (*Result, error) {
	request.Table, request.NewName = b.next, b.tx.NewName
	result, err := loader.Load(ctx, request)
	if err != nil {
		return nil, err
	}
	b.Files, b.schemaVersion = append(b.Files, result.Data...), result.SchemaVersion
	b.expectations, b.keying = loader.Expectations(), result.Keying
	for _, o := range result.Files {
		if o.Rows > 0 && o.File.Modified.After(b.newestFile) {
			b.newestFile = o.File.Modified
		}
	}
	if written := result.Schema; written != "" {
		if written != b.next.Schema {
			// No version of the table has this schema yet, so the schema store must not record it as that of the head's version.
			b.next.Version = -1
		}
		b.next.Schema, b.next.PartitionBy = written, result.PartitionBy
		b.Schema = &table.Schema{
			Version: result.SchemaVersion, PartitionBy: result.PartitionBy,
			On: func(head string) (string, error) { return mergeSchema(head, written) },
		}
	}
	return result, nil
}

// Finish returns the change: an Append, or if old is not nil a Replace, which also removes the rows that old names.
// For a keyed table it is a Merge, and old must name no rows.
func (b *Builder) Finish(ctx context.Context, r rewrite.Rewriter, old *rewrite.Erasure) (table.Change, error) {
	if b.keying.On() && len(b.Files) > 0 {
		return b.finishMerge(ctx, r)
	}
	if old == nil {
		return b.Append, nil
	}
	remove, others, err := old.Erase(ctx, b.tx)
	b.Files = append(b.Files, others...)
	return table.Replace{Append: b.Append, Remove: remove}, err
}

// mergeSchema returns the schema to commit when the table's is now head, and the data files were written under written.
// An error means that the batch must be decoded again.
func mergeSchema(head, written string) (string, error) {
	if head == "" || head == written {
		return written, nil
	}
	table, err := schema.ParseJSON(head)
	if err != nil {
		return "", fmt.Errorf("reading the table's schema: %w", err)
	}
	ours, err := schema.ParseJSON(written)
	if err != nil {
		return "", err
	}
	merged, changed, err := evolve.Rebase(table, ours)
	if err != nil || !changed {
		return head, err
	}
	return merged.JSON(), nil
}

// Attempt is the ledger entry that says what came of trying one version of a file.
func Attempt(f discovery.File, s state.State, reason string) state.Entry {
	return state.Entry{URL: f.URL, State: s, Reason: reason, Version: f.Version, Digest: f.Digest, Size: f.Size, Modified: f.Modified}
}

// Entry returns the ledger entry for a file that the last Load found Loaded, Empty or Failed. old is its current entry.
// replaces says that this version is to replace the old rows. The caller must then remove them, unless the result is Failed.
func (b *Builder) Entry(o Outcome, old state.Entry, replaces bool) state.Entry {
	if o.Status == decode.Failed {
		e := Attempt(o.File, state.Failed, o.Err.Error())
		e.FailedBy = b.broken(o, options.Fail)
		return e
	}
	e := Attempt(o.File, state.Skipped, string(discovery.Empty))
	if o.Status == decode.Loaded {
		findings := o.Findings
		if !replaces && old.Findings != "" {
			findings = append(carriedFindings(old, b.tx.Head.Manifest.Retypes), findings...)
		}
		e.State, e.Reason, e.Findings = state.Loaded, "", rescue.Encode(findings)
		e.Rows, e.RescuedRows, e.CorruptRows, e.SchemaVersion = o.Rows, o.RescuedRows, o.CorruptRows, b.schemaVersion
		e.Shaped = b.shaped(o)
	}
	// A file that was emptied loses its old rows. One that only seems empty, being all malformed or read with wrong options, keeps them.
	// One whose records are all filtered or dropped has been read as the user asked, and loses them.
	const keeps = ", so it keeps the rows that it had"
	switch {
	case !replaces || e.Rows+e.Shaped.FilteredRows+e.Shaped.DroppedRows > 0 || old.Rows == 0:
	case e.CorruptRows > 0:
		e.State, e.Reason = state.Failed, "all of it is malformed ("+display.Count(e.CorruptRows, "record")+")"+keeps
	case e.Version == old.LoadedVersion:
		e.State, e.Reason = state.Failed, "it has not changed, but these options find no record in it"+keeps
	}
	return e
}

// shaped is the ledger's form of a loaded file's counts.
func (b *Builder) shaped(o Outcome) state.Shaped {
	s := state.Shaped{FilteredRows: o.Shaped.Filtered, DroppedRows: o.Shaped.Dropped, Broken: b.broken(o, options.Keep, options.Drop)}
	for _, f := range o.Findings {
		if f.Reason == rescue.ExpressionError {
			s.ExpressionErrors += f.Rows
		}
	}
	return s
}

// broken counts the rows that broke the expectations of some actions. It goes by name, since a later run may have others.
func (b *Builder) broken(o Outcome, actions ...options.Action) state.Counts {
	if len(o.Shaped.Broken) == 0 {
		return ""
	}
	byName := map[string]int64{}
	for i, rows := range o.Shaped.Broken {
		if e := b.expectations[i]; slices.Contains(actions, e.Action) {
			byName[e.Name] = rows
		}
	}
	return state.CountsOf(byName)
}

// carriedFindings returns the findings of a file's earlier versions, whose rows stay when a new version is appended.
// Each gets the seq of its load, since a later retype may have mended it. Two for the same subject and reason
// are summed, unless a retype came between their loads.
func carriedFindings(old state.Entry, retypes []table.PastRetype) (carried []rescue.Finding) {
	findings, _ := rescue.Decode(old.Findings) // Findings that don't parse must not stop a load.
	for _, f := range findings {
		f.LoadedSeq = cmp.Or(f.LoadedSeq, &old.LoadedSeq)
		at := slices.IndexFunc(carried, func(c rescue.Finding) bool {
			return c.Subject() == f.Subject() && c.Reason == f.Reason && c.Dropped == f.Dropped &&
				!slices.ContainsFunc(retypes, func(m table.PastRetype) bool { return (m.Seq > *c.LoadedSeq) != (m.Seq > *f.LoadedSeq) })
		})
		if at < 0 {
			carried = append(carried, f)
		} else {
			carried[at].Add(f)
		}
	}
	return carried
}
