package rescue

import "strings"

// Retype is what a retype leaves in the ledger's manifest, so that earlier findings can be read in its light.
type Retype struct {
	// Columns are the paths whose rescued values it went through, as a Finding spells them: each column
	// that it changed or added, and each field that it merged into another.
	Columns []string `json:"columns"`
	// Left counts what is in the rescued data for those columns afterwards.
	Left []Finding `json:"left,omitempty"`
	// LeftIn names the source files of those rows, if they are few. Once all have been loaded again, Left is out of date.
	LeftIn []string `json:"left_in,omitempty"`
}

// Covers reports whether the retype went through the values of an earlier finding, which is then out of date.
func (m Retype) Covers(f Finding) bool {
	found := strings.ToLower(f.Column) + "."
	for _, column := range m.Columns {
		if strings.HasPrefix(found, strings.ToLower(column)+".") {
			return !f.Dropped && f.Reason != Corrupt && f.Reason != ShortRow
		}
	}
	return false
}
