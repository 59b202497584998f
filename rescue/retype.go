package rescue

import "strings"

// Retype is what a retype records in the manifest, so that reports can tell which earlier findings it has made out of date.
type Retype struct {
	// Columns are the paths whose rescued values the retype tried to fit again, spelled as in a Finding: each column
	// that it changed or added, and each field that it merged into another.
	Columns []string `json:"columns"`
	// Left counts what is in the rescued data for those columns afterwards.
	Left []Finding `json:"left,omitempty"`
	// LeftIn names the source files of those rows, if they are few. Once all have been loaded again, Left is out of date.
	LeftIn []string `json:"left_in,omitempty"`
}

// Covers reports whether the retype tried to fit an earlier finding's values again, which makes that finding out of date.
func (m Retype) Covers(f Finding) bool {
	found := strings.ToLower(f.Column) + "."
	for _, column := range m.Columns {
		if strings.HasPrefix(found, strings.ToLower(column)+".") {
			return !f.Dropped && f.Reason != Corrupt && f.Reason != ShortRow
		}
	}
	return false
}
