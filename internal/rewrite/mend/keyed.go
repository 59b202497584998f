package mend

import (
	"bytes"
	"errors"
	"slices"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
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
