package mend

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

var errAdoptKeyed = options.Usagef("a keyed table is not adopted, since its rows don't tell which files it has had. " +
	"Run the load with --allow-existing-table: a change that the table already has does no harm. --modified-after leaves older files out")

// retypedKeys are a keyed table's key and sequence columns, before and after a retype. Each row must keep its key and
// its place in the sequence. Otherwise two rows could get one key, and remembered deletes would no longer apply.
type retypedKeys struct{ before, after order.Columns }

func (t *retyping) findKeys() (k *retypedKeys, err error) {
	keying := t.head.Manifest.Keyed.Keying
	if !keying.On() {
		if by := t.head.KeyedBy; by != "" {
			return nil, options.Usagef("the table is keyed, and only its pipeline %q knows by what: give --pipeline %[1]s", by)
		}
		return nil, nil
	}
	for _, name := range slices.Concat(keying.Keys, keying.SequenceBy) {
		if order.Index(t.before, name) >= 0 && order.Index(t.after, name) < 0 {
			return nil, options.Usagef("the table is keyed with %s, so %s can't be dropped or merged away", keying, name)
		}
	}
	k = &retypedKeys{}
	if k.before, err = order.Find(t.before, keying.Keys, keying.SequenceBy); err == nil {
		k.after, err = order.Find(t.after, keying.Keys, keying.SequenceBy)
	}
	return k, err
}

// checkDeletes is for the keys and sequences of remembered deletes, which can't be looked at. The live rows must
// stand for them, so there must be some. And a key may change only between types that spell every value alike:
// the text 2.50 and the DECIMAL 2.5 differ, although no live row may show it.
func (k *retypedKeys) checkDeletes(ctx context.Context, head *table.Head) error {
	if k == nil || !head.RemembersDeletes() {
		return nil
	}
	hasRows := false
	for _, err := range head.Files(ctx) {
		if hasRows = true; err != nil {
			return err
		}
		break
	}
	after := slices.Concat(k.after.Keys, k.after.Sequence)
	for i, f := range slices.Concat(k.before.Keys, k.before.Sequence) {
		if to := after[i].Type; !f.Type.Equal(to) && (!hasRows || i < len(k.before.Keys) && !spellAlike(f.Type, to)) {
			return refusal.Errorf("as %s, %s might no longer match the deletes that the table remembers, and a late change could bring a row back. "+
				"Nothing was changed. Load a new table with that type in --schema-hints", to, f.Name)
		}
	}
	return nil
}

func spellAlike(a, b schema.Type) bool {
	_, aIsExact := a.AsDecimal()
	_, bIsExact := b.AsDecimal()
	isWhole := func(t schema.Type) bool { return t.Integral() || t.Kind == schema.Decimal && t.Scale == 0 }
	return aIsExact && bIsExact || isWhole(a) && b.Kind == schema.String || a.Kind == schema.String && isWhole(b)
}

// guard returns an edit that refuses to change a row's key or sequence.
func (k *retypedKeys) guard(edit func(*column.Batch) (*column.Batch, error)) func(*column.Batch) (*column.Batch, error) {
	if k == nil {
		return edit
	}
	before, after := newIdentifier(k.before), newIdentifier(k.after)
	return func(rows *column.Batch) (*column.Batch, error) {
		edited, err := edit(rows)
		if err != nil {
			return nil, err
		}
		edited.Seal()
		before.Start(rows.Root.Children)
		after.Start(edited.Root.Children)
		for row := range rows.Rows {
			// A row that was there before the table had keys may have none to keep.
			if was, err := before.identify(row); err == nil {
				if is, _ := after.identify(row); !bytes.Equal(was, is) {
					return nil, errKeysChange
				}
			}
		}
		return edited, nil
	}
}

var errKeysChange = refusal.Of(errors.New("this retype would change some row's key or its place in the sequence, as when \"007\" becomes 7 " +
	"or a value no longer fits, so later changes would miss that row. Nothing was changed. Choose another type, or load a new table with it in --schema-hints"))

// identifier gives a row's key and sequence in the form that no type changes.
type identifier struct {
	*order.Reader
	speller *order.Speller
	buffer  []byte
}

func newIdentifier(c order.Columns) *identifier {
	return &identifier{Reader: c.NewReader(), speller: c.NewSpeller()}
}

func (i *identifier) identify(row int) (_ []byte, err error) {
	if i.buffer, err = i.AppendKey(i.buffer[:0], row); err != nil {
		return nil, err
	}
	i.buffer, err = i.AppendSequence(append(i.buffer[:0], i.speller.Text(i.buffer)...), row)
	return i.buffer, err
}
