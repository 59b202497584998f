package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/state"
)

// Keying names the columns that identify a row, and those that order its changes. The zero value is a table without keys.
type Keying struct {
	Keys       []string `json:"keys"`
	SequenceBy []string `json:"sequence_by"`
	// CDC, if set, is the tool whose order the sequence holds. Two tools' orders don't compare.
	CDC options.Tool `json:"cdc,omitempty"`
	// HashedKeys are the keys, and their inputs, that --hash-columns names. To hash another, or one less, would give every row a new key.
	HashedKeys []string `json:"hashed_keys,omitempty"`
	// Makers has each column that goes into a key, a sequence or --delete-when, with the option that fills it, or none if the files do.
	Makers map[string]string `json:"makers,omitempty"`
}

// On reports whether there are keys.
func (k Keying) On() bool { return len(k.Keys) > 0 }

func (k Keying) equal(other Keying) bool {
	return k.CDC == other.CDC && slices.EqualFunc(k.Keys, other.Keys, strings.EqualFold) && slices.EqualFunc(k.SequenceBy, other.SequenceBy, strings.EqualFold)
}

func (k Keying) String() string {
	keys, sequence := strings.Join(k.Keys, ","), strings.Join(k.SequenceBy, ",")
	if k.CDC != "" {
		return display.Command("--keys", keys, "--cdc", string(k.CDC)) + " (in the order of " + sequence + ")"
	}
	return display.Command("--keys", keys, "--sequence-by", sequence)
}

// Changed counts what changes did to a keyed table's rows. A key counts once in a commit, however many changes it had.
type Changed struct {
	Inserted int64 `json:"inserted_rows"`
	Updated  int64 `json:"updated_rows"`
	Deleted  int64 `json:"deleted_rows"`
}

// Add adds other's counts.
func (c *Changed) Add(other Changed) {
	c.Inserted, c.Updated, c.Deleted = c.Inserted+other.Inserted, c.Updated+other.Updated, c.Deleted+other.Deleted
}

// Keyed is what a manifest holds of a keyed table. It is zero until the first Merge.
type Keyed struct {
	Keying
	Changed
	// Merges counts the commits that applied changes.
	Merges int64 `json:"merges"`
	// NewestChange is when the latest of all the changes was made in the source, and NewestApplied when it was committed.
	NewestChange  time.Time `json:"newest_change,omitzero"`
	NewestApplied time.Time `json:"newest_applied,omitzero"`
	// Deletes are the runs of remembered deletes, and LastDelete is the seq of the last commit that added one.
	Deletes    []state.Run `json:"deletes,omitempty"`
	LastDelete int64       `json:"last_delete,omitempty"`
}

// Merge applies changes to a keyed table. The deletes that the transaction was told to Remember go with it.
type Merge struct {
	// Append.Files are the new data files, and those of Remove that stay with more rows marked as deleted.
	Append
	Remove []DataFile
	Keying Keying
	// MayHold reports whether a data file could have the key of a change. Seen are those of the transaction's head that could.
	MayHold func(DataFile) bool
	Seen    []DataFile
	Changed Changed
	// Newest is when the latest of these changes was made in the source.
	Newest time.Time
}

func (m Merge) edit() edit {
	m.Operation = cmp.Or(m.Operation, "MERGE")
	return edit{Append: m.Append, remove: m.Remove, merge: &m}
}

// keyedAfter is the manifest's Keyed once the commit's merge is in.
func (c *commit) keyedAfter(m Manifest) Keyed {
	k := m.Keyed
	k.Keying, k.Merges = c.merge.Keying, k.Merges+1
	if k.Add(c.merge.Changed); c.merge.Newest.After(k.NewestChange) {
		k.NewestChange, k.NewestApplied = c.merge.Newest, m.Time
	}
	if len(c.deletes) > 0 {
		k.Deletes, k.LastDelete = slices.Concat(k.Deletes, c.deletes), m.Seq
	}
	return k
}

// CheckKeying refuses to add rows under other keys than the table's, or none. It is a usage error.
func (h *Head) CheckKeying(wanted Keying) error {
	have, t := h.Manifest.Keyed.Keying, h.table
	var err error
	switch shared := slices.ContainsFunc(h.Pipelines, func(p Pipeline) bool { return p.Name != t.Pipeline }); {
	case h.KeyedBy != "" && h.KeyedBy != t.Pipeline && (have.On() || !wanted.On() || !t.AllowExistingTable):
		err = options.Usagef("the table is keyed, and only its pipeline %q knows which keys were deleted: load this source with --pipeline %[1]s", h.KeyedBy)
	case have.On() && !wanted.On():
		err = options.Usagef("the table has been given %s since this run started: start it again", have)
	case have.On() && !have.equal(wanted):
		err = options.Usagef("the table was made with %s, and that can't change. Leave --keys, --sequence-by and --cdc out, or load a new table", have)
	case have.On() && !slices.EqualFunc(have.HashedKeys, wanted.HashedKeys, strings.EqualFold):
		err = options.Usagef("--hash-columns: of the table's keys, %q are hashed. If that changed, no change would find its row: load a new table", have.HashedKeys)
	case have.On():
		err = checkMakers(have.Makers, wanted.Makers)
	case !wanted.On():
	case h.Manifest.Totals.Rows > 0:
		err = options.Usagef("--keys: the table was loaded without keys, so it may have several rows for one. Load a new table")
	case shared && !t.AllowExistingTable:
		err = options.Usagef("--keys: another pipeline feeds this table, and a keyed table can have only one. Load a new table")
	}
	if err != nil {
		return refusal.Of(err)
	}
	return nil
}

func checkMakers(have, wanted map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if maker, known := have[name]; known && maker != wanted[name] {
			return options.Usagef("the table's column %s says which row a change is for, or what it does, and has come from %s. "+
				"Give that as before, or load a new table", name, cmp.Or(maker, "the files, with no --column"))
		}
	}
	return nil
}

// checkKeying keeps a process that started before the table had keys from adding rows to it, and the other way round.
func (c *commit) checkKeying(_ context.Context, head *Head) error {
	switch {
	case c.merge != nil:
		return head.CheckKeying(c.merge.Keying)
	case len(c.Files) > 0 && !c.sameRows && !c.coversAll:
		return head.CheckKeying(Keying{})
	}
	return nil
}

// checkUnseenKeys is rule 13. Say that two workers each have a change for the new key 7. Neither finds a row to remove,
// so rule 5 lets both commit, and the table has two rows for 7. Here the second finds the first one's file, and starts again.
func (c *commit) checkUnseenKeys(ctx context.Context, head *Head) error {
	if c.merge == nil || head.Version == c.cleared.Version && head.Revision == c.cleared.Revision {
		return nil
	}
	if head.Manifest.Keyed.LastDelete > c.seq() {
		return &Conflict{Outdated, "another batch has deleted keys"}
	}
	seen := make(map[string]bool, len(c.merge.Seen))
	for _, f := range c.merge.Seen {
		seen[f.Logged.ID()] = true
	}
	files := head.Files(ctx)
	if recent, known := head.snapshot.FileEventsSince(c.cleared.Version); known {
		files = each.Pick(each.Of(recent), func(e FileEvent) (DataFile, bool) { return e.DataFile, !e.Removed })
	}
	for f, err := range files {
		if err != nil {
			return err
		}
		// MayHold reads a file's bounds under the old schema, so it can't clear one that has another.
		if !seen[f.Logged.ID()] && (head.Schema != c.Head.Schema || c.merge.MayHold(f)) {
			return &Conflict{Outdated, "the data file " + f.Key + " is newer than the batch, and may have one of its keys"}
		}
	}
	return nil
}
