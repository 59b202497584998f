package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
)

// rescued marks the path of a value that is in a row's rescued data.
const rescued = "rescued "

// isMended reports whether a field is one that retypes move. The other engine leaves those alone,
// so that at any time their place follows from the table's schema.
func isMended(path string) bool {
	path = strings.TrimPrefix(path, rescued)
	return path == "amount" || path == "gift" || strings.HasPrefix(path, "tip")
}

func isNotMended(path string) bool { return !isMended(path) }

// only is the part of a record whose paths are chosen.
func (r record) only(chosen func(path string) bool) record {
	part := maps.Clone(r)
	maps.DeleteFunc(part, func(path, _ string) bool { return !chosen(path) })
	return part
}

// visible is what a reader of the table sees of a stored row, by the columns' present names, less Silt's metadata.
func (t *truth) visible(stored record) record {
	seen := record{}
	for _, c := range t.columns {
		if value, ok := stored[c.physical]; ok && c.path == "_rescued_data" {
			seen.addRescued(rescued, []byte(value))
		} else if ok && !strings.HasPrefix(c.path, "_") {
			seen[c.path] = value
		}
	}
	return seen
}

func (r record) addRescued(prefix string, object []byte) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // then values are missing, which is found
	for name, value := range members {
		if value[0] == '{' {
			r.addRescued(prefix+name+".", value)
		} else if name != "_file_path" {
			r[prefix+name] = strings.Trim(string(value), `"`)
		}
	}
}

// loadedRight reports whether a row is what loading a record gives under the table's schema:
// each value once, in its own column if it fits there, and otherwise rescued.
func (t *truth) loadedRight(row, source record) bool {
	evolves := t.options.Schema.Evolution == options.AddNewColumns
	for path, value := range source {
		at := slices.IndexFunc(t.columns, func(c column) bool { return c.path == path || slices.Contains(c.aliases, path) })
		fits := at >= 0 && (t.columns[at].textual || isNumber(value))
		switch {
		case fits && row[t.columns[at].path] == value:
		case row[rescued+path] != value, at < 0 && evolves:
			return false
		// The other engine may have added the column while the batch was under way, which is no conflict.
		case fits && (evolves || isMended(path)):
			return false
		}
	}
	return len(row) == len(source)
}

// checkRow checks a row that a commit adds. Earlier is how the table held it before, if it did.
func (t *truth) checkRow(who, operation string, stored, earlier record) {
	row, source := t.visible(stored), t.records[stored["id"]]
	if t.checkLabel(who, stored); source == nil {
		t.failf("%s wrote %s, which is to be left out", who, stored["id"])
	}
	mayBeRead := earlier == nil || operation == "REPLAY"
	if mayBeRead && t.loadedRight(row, source) {
		return
	}
	if earlier != nil && maps.Equal(row.only(isNotMended), t.visible(earlier).only(isNotMended)) && t.loadedRight(row.only(isMended), source.only(isMended)) {
		return
	}
	t.failf("%s wrote %v as %v (it was %v), with the columns %s", who, source, row, t.visible(earlier), t.spellColumns())
}

// checkSchema holds every live file to a new schema.
func (t *truth) checkSchema(who string) {
	for key, f := range t.live {
		t.checkTypes(who, key, f)
		for _, stored := range f.rows {
			t.checkLabel(who, stored)
			if row, source := t.visible(stored).only(isMended), t.records[stored["id"]].only(isMended); !t.loadedRight(row, source) {
				t.failf("%s left %v of %s as %v, with the columns %s", who, source, stored["id"], row, t.spellColumns())
			}
		}
	}
}

func (t *truth) checkTypes(who, key string, f *dataFile) {
	for _, c := range t.columns {
		if textual, has := f.textual[c.physical]; has && textual != c.textual {
			t.failf("%s left %s with %s in another type than the table's", who, key, c.path)
		}
	}
}

func (t *truth) spellColumns() string {
	var all []string
	for _, c := range t.columns {
		all = append(all, fmt.Sprint(c.path, map[bool]string{true: ":text"}[c.textual]))
	}
	return strings.Join(all, " ")
}
