package mend

import (
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fit"
)

// findHashed notes the involved columns of --hash-columns, and refuses to give one a type that no hash fits.
func (t *retyping) findHashed() error {
	before, err := fit.HashedColumns(t.Options.Schema, t.traits, t.before.Only(t.involves))
	if err != nil {
		return err
	}
	after, err := fit.HashedColumns(t.Options.Schema, t.traits, t.after.Only(t.involves))
	for _, c := range after {
		// One field of a struct may be mended while another is yet to be.
		unchanged := slices.ContainsFunc(before, func(old fit.HashedColumn) bool { return old.Path == c.Path && old.Type.Equal(c.Type) })
		if !c.HoldsHashes() && !unchanged {
			return options.Usagef("%s stores text in %s, so it can't become %s: make it a STRING, or first load without that name in %[1]s", fit.HashFlag, c.Path, c.Type)
		}
		t.hashed = append(t.hashed, c.Path)
	}
	return err
}
