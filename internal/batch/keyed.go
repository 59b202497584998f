package batch

import (
	"context"
	"slices"
	"strings"

	"github.com/silt/silt/internal/keyed"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// A keyed table's files are read like any others, into data files that are never committed. Finish merges those into the table.

func (l *Loader) keying() table.Keying {
	k, computed := l.config.Options.Keyed, l.config.Options.Shaping.Columns
	if !k.On() {
		return table.Keying{}
	}
	keying := table.Keying{Keys: k.Keys, SequenceBy: k.SequenceBy, CDC: k.CDC, Makers: map[string]string{}}
	for _, name := range shape.Sources(computed, k.Keys...) {
		if name = strings.Trim(name, "`"); l.matches.Hashes(name) && !slices.Contains(keying.HashedKeys, name) {
			keying.HashedKeys = append(keying.HashedKeys, name)
		}
	}
	for _, name := range shape.Sources(computed, slices.Concat(k.Keys, k.SequenceBy, shape.NamesIn(k.DeleteWhen))...) {
		name = strings.ToLower(schema.CleanName(strings.Trim(name, "`")))
		var flags []string
		if l.captures.Index(name) >= 0 {
			flags = append(flags, "--path-pattern")
		}
		for _, c := range computed {
			if fieldmeta.SameColumn(c.Name, name) {
				flags = append(flags, "--column", name+"="+c.Expression)
			}
		}
		keying.Makers[name] = display.Command(flags...)
	}
	return keying
}

// checkProtected refuses to exclude what says which change a record is, or to hash it unless it is a key.
// The value would be null, or have no order, and deletes would be stored as rows.
func (b *batch) checkProtected(plan *shape.Plan) error {
	o := b.config.Options.Schema
	for _, d := range plan.Deciders {
		isNamed := func(name string) bool {
			anywhere, isDeep := strings.CutPrefix(name, "**.")
			return d.Within(name) || isDeep && slices.ContainsFunc(d.Path, func(step string) bool { return strings.EqualFold(step, anywhere) })
		}
		flag := ""
		if b.matches.Excludes(d.Path[0]) || slices.ContainsFunc(o.ExcludeColumns, isNamed) {
			flag = "--exclude-columns"
		} else if d.Role != shape.ForKey && (b.matches.Hashes(d.Path[0]) || slices.ContainsFunc(o.HashColumns, isNamed)) {
			flag = "--hash-columns"
		}
		if flag != "" {
			return options.Usagef("%s needs the values of %s, so take that out of %s", d.Role, schema.FormatPath(d.Path), flag)
		}
	}
	return nil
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
