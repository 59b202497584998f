// Package rescue writes the JSON of the rescued-data column, and has the findings that count what went into it.
package rescue

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/schema"
)

// Reason says why a value was rescued.
type Reason string

// The reasons for a rescue. They are stored in the ledger.
const (
	TypeMismatch Reason = "type_mismatch"
	Rounded      Reason = "rounded"
	NewColumn    Reason = "new_column"
	CaseMismatch Reason = "case_mismatch"
	RepeatedKey  Reason = "repeated_key"
	EmptyObject  Reason = "empty_object"
	OverLimit    Reason = "over_limit"
	Corrupt      Reason = "corrupt_record"
	// Surplus is a cell past the last header.
	Surplus Reason = "surplus_cell"
	// NotAsFolder is a field that disagrees with the key=value folder of its name.
	NotAsFolder Reason = "differs_from_folder"
	// ShortRow is a row with fewer cells than the header. Its column is the first that it lacks.
	ShortRow Reason = "short_row"
	// NotJSON is text in a field of --parse-json that does not parse, or nests too deeply.
	NotJSON Reason = "not_json"
	// ExpressionError is a row on which Spark would raise an error, such as a bad cast. The expression's inputs are rescued,
	// and the finding's column is the computed column, or names the filter or the expectation.
	ExpressionError Reason = "expression_error"
)

// InRate reports whether this reason counts towards the rescued rate. Corrupt records have a rate
// of their own, and an empty object or a short row loses no value.
func (r Reason) InRate() bool { return r != Corrupt && r != EmptyObject && r != ShortRow }

// Finding counts one file's rows that had one column rescued for one reason.
type Finding struct {
	// Column is the dotted path in the table, as a hint spells it. For a field that has no column, its last part is the source's name.
	Column string `json:"column"`
	Reason Reason `json:"reason"`
	Rows   int64  `json:"rows"`
	// Example is the start of the first such value, as JSON.
	Example string `json:"example,omitempty"`
	// Type is the DDL of a type that would hold both the rescued values and those already in the column.
	Type string `json:"type,omitempty"`
	// Castable reports that --cast would have loaded every one of them.
	Castable bool `json:"castable,omitempty"`
	// Flag has the options that would have read them, with a value where it is known.
	Flag string `json:"flag,omitempty"`
	// RenamedFrom is the path of the column that went null as this field appeared.
	RenamedFrom string `json:"renamed_from,omitempty"`
	// Dropped reports that there was no rescue column to keep them in.
	Dropped bool `json:"dropped,omitempty"`
	// LoadedSeq is set for a finding of a file's earlier version, whose rows stayed when a newer one was appended. It is that load's seq.
	LoadedSeq *int64 `json:"loaded_seq,omitempty"`
}

// NotUTF8 is the subject of corrupt records that are in another encoding.
const NotUTF8 = "_not_utf8"

// Subject is the finding's Column, or NotUTF8 for records in another encoding. Those are kept apart from other
// corrupt records, because a replay with --encoding would garble files that are UTF-8.
func (f Finding) Subject() string {
	if f.Reason == Corrupt && f.Flag == "--encoding" {
		return NotUTF8
	}
	return f.Column
}

// Decode reads the findings of a ledger's entry, which may be empty.
func Decode(stored string) (findings []Finding, err error) {
	if stored != "" {
		err = json.Unmarshal([]byte(stored), &findings)
	}
	return findings, err
}

// Encode undoes Decode.
func Encode(findings []Finding) string {
	if len(findings) == 0 {
		return ""
	}
	stored, _ := json.Marshal(findings) // plain fields, which can't fail
	return string(stored)
}

// Add counts in another finding for the same column and reason.
func (f *Finding) Add(other Finding) {
	f.Rows += other.Rows
	f.Castable = f.Castable && other.Castable
	f.Flag, f.RenamedFrom = advice.JoinFlags(f.Flag, other.Flag), cmp.Or(f.RenamedFrom, other.RenamedFrom)
	if f.Type == other.Type || other.Type == "" {
		return
	}
	have, err := schema.ParseType(f.Type)
	needed, otherErr := schema.ParseType(other.Type)
	switch {
	case err != nil:
		f.Type = other.Type
	case otherErr == nil:
		f.Type = advice.Type(have, needed).String()
	}
}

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
