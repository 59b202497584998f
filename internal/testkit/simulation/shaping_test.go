package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

// fate is why a record is not to reach the table. It is the record's shop.
type fate string

const (
	filtered fate = "filtered"
	dropped  fate = "dropped"
	corrupt  fate = "corrupt"

	// label is the computed column. It reads amount, which retypes change, and its underscore hides it from the checks of files' own values.
	label = "_label"
)

// shapeRows gives the world's pipeline a computed column, a filter and an expectation, and perhaps a place for bad records.
func (w *world) shapeRows() {
	w.options.Shaping = options.Shaping{
		Columns:      []options.Named{{Name: label, Expression: "concat(amount, '!')"}},
		Where:        []string{fmt.Sprintf("shop != '%s'", filtered)},
		ExpectOrDrop: []options.Named{{Name: "open", Expression: fmt.Sprintf("shop != '%s'", dropped)}},
	}
	// Without one, large files are still read in parts.
	if pick(w.random, true, true, false) {
		w.badRecords = stores.NewMemory("bad records")
	}
}

// addLeftOut returns a file's records with others among them that must not reach the table, and notes those in the upload.
func (w *world) addLeftOut(random *rand.Rand, u *upload, records []record) (all []record) {
	if !w.options.Shaping.Any() {
		return records
	}
	fates := []fate{"", "", filtered, dropped}
	if w.badRecords != nil && w.options.Format.Name == "json" {
		fates = append(fates, corrupt)
	}
	u.leftOut = map[string]fate{}
	for _, r := range records {
		if fate := pick(random, fates...); fate != "" {
			other := maps.Clone(r)
			other["id"], other["shop"] = r["id"]+"-"+string(fate), string(fate)
			all, u.leftOut[other["id"]] = append(all, other), fate
		}
		all = append(all, r)
	}
	return all
}

// spoil makes the corrupt records of a JSON file so. Each is put on one line, so that it takes no other with it.
func spoil(line string, r record) string {
	if r["shop"] != string(corrupt) {
		return line
	}
	return fmt.Sprintf("{\"id\":%q oops}\n", r["id"])
}

// checkLabel holds a stored row's computed column to its input.
func (t *truth) checkLabel(who string, stored record) {
	if !t.options.Shaping.Any() {
		return
	}
	var got, want string
	for _, c := range t.columns {
		if value, has := stored[c.physical]; has && c.path == label {
			got = value
		} else if has && c.path == "amount" {
			want = value + "!"
		}
	}
	if got != want {
		t.failf("%s left %s with the label %q, and its amount gives %q", who, stored["id"], got, want)
	}
}

// checkLeftOut accounts for each record of a loaded file that is not in the table: the ledger counts it once,
// and the bad records have it once, unless it was filtered. No other record is there.
func (t *truth) checkLeftOut(totals state.Totals) error {
	filed, err := t.filedRecords()
	if err != nil {
		return err
	}
	counts := map[fate]int64{}
	for _, versions := range t.uploads {
		for _, u := range versions {
			for id, fate := range u.leftOut {
				// A version that is not in the table may have been read, and filed, all the same.
				if times := filed[id]; fate != filtered && t.badRecords != nil && (times == 1 || times == 0 && !t.has(u)) {
					delete(filed, id)
				} else if fate != filtered && t.badRecords != nil {
					return fmt.Errorf("%s is among the bad records %d times", id, times)
				}
				if t.has(u) {
					counts[fate]++
					t.count(string(fate) + " record")
				}
			}
		}
	}
	if len(filed) > 0 {
		return fmt.Errorf("the bad records have %v, which no expectation drops", filed)
	}
	if totals.Shaped.FilteredRows != counts[filtered] || totals.Shaped.DroppedRows != counts[dropped] || totals.CorruptRows != counts[corrupt] {
		return fmt.Errorf("the ledger's totals are %+v, and the loaded files have %v", totals, counts)
	}
	return nil
}

// filedRecords counts the bad records by their ids.
func (t *truth) filedRecords() (map[string]int, error) {
	filed := map[string]int{}
	if t.badRecords == nil {
		return filed, nil
	}
	for o, err := range t.badRecords.List(context.Background(), storage.Query{}) {
		if err != nil {
			return nil, err
		}
		body, err := stores.ReadAll(context.Background(), t.badRecords, o.Key)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(body) {
			var bad struct{ Record string }
			if err := json.Unmarshal(line, &bad); err != nil {
				return nil, fmt.Errorf("%s: %w", o.Key, err)
			}
			_, id, _ := strings.Cut(bad.Record, `"id":"`)
			id, _, _ = strings.Cut(id, `"`)
			filed[id]++
		}
	}
	return filed, nil
}
