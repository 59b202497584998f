package batch

import (
	"context"
	"slices"
	"strings"

	"github.com/silt/silt/internal/keyed"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// A keyed table's files are read like any others, into data files that are never committed. Finish merges those into the table.

func (l *Loader) keying() table.Keying {
	k := l.config.Options.Keyed
	hashed := slices.DeleteFunc(slices.Clone(k.Keys), func(name string) bool { return !l.matches.Hashes(strings.Trim(name, "`")) })
	return table.Keying{Keys: k.Keys, SequenceBy: k.SequenceBy, CDC: k.CDC, HashedKeys: hashed}
}

func (l *Loader) checkKeying(t Table) error {
	if err := l.config.Options.CheckKeyed(); err != nil {
		return refusal.Of(err)
	}
	if t.head == nil {
		return nil
	}
	return t.head.CheckKeying(l.keying())
}

// withChange is the type of the rows that a pass writes, given that of the table's rows.
func (l *layout) withChange(t schema.Type) schema.Type {
	if l.shaping.Keyed() {
		return order.WithChange(t)
	}
	return t
}

func (b *Builder) finishMerge(ctx context.Context, r rewrite.Rewriter) (_ table.Change, err error) {
	b.merge, err = keyed.Merge(ctx, r, b.tx, keyed.Changes{Append: b.Append, Table: b.next.Metadata, Keying: b.keying, Landed: b.newestFile})
	return b.merge, err
}

// Changed counts what the change does to a keyed table's rows.
func (b *Builder) Changed() table.Changed { return b.merge.Changed }

// Discard deletes what a merge wrote, which may be a copy of the whole table. No commit of it may have been tried.
func (b *Builder) Discard(ctx context.Context, data storage.Store) {
	keyed.Discard(ctx, data, b.merge.Files)
}
