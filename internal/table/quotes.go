package table

import (
	"encoding/json"
	"strings"

	"github.com/silt/silt/state"
)

// Quotes tells clean-up whether the state may quote a row that has left the table.
type Quotes struct {
	// Tracked is false if an older release, which did not keep these fields, has written the manifest. A scrub is then due.
	Tracked bool `json:"tracked"`
	// Superseded is the seq of the last commit that left a quote behind in an old entry, or zero once that is scrubbed.
	Superseded int64 `json:"superseded,omitempty"`
	// OtherCommits is how many commits of other writers the table had when the quotes were compared with its rows.
	OtherCommits int64 `json:"other_commits,omitempty"`
	// Scrubbed is the seq of the last commit that took quotes out.
	Scrubbed int64 `json:"scrubbed,omitempty"`
}

// unchecked, as OtherCommits, matches no count, so the next scrub compares the quotes with the table's rows again.
const unchecked = -1

// These are JSON keys of package rescue: a finding's example, and the findings that a retype left.
const (
	exampleKey = "example"
	leftKey    = "left"
)

const unquotedReason = "its reason is no longer kept, because rows of the file have left the table"

// quotesFailure reports whether the reason is a reader's error, which may have part of a record in it.
func quotesFailure(e state.Entry) bool {
	return e.State == state.Failed && !e.Denied() || e.State == state.Stuck
}

// unquoted returns the entry without its findings' examples and, if the file has been loaded, without the reason of a failure.
func unquoted(e state.Entry) state.Entry {
	if e.LoadedVersion != "" && quotesFailure(e) {
		e.Reason = unquotedReason
	}
	e.Findings = withoutExamples(e.Findings)
	return e
}

// unquoted returns the record without the examples of the values that the retype left in the rescued data.
func (m PastRetype) unquoted() PastRetype {
	var detail map[string]json.RawMessage
	if json.Unmarshal([]byte(m.Detail), &detail) != nil {
		return m
	}
	if plain := withoutExamples(string(detail[leftKey])); plain != string(detail[leftKey]) {
		detail[leftKey] = json.RawMessage(plain)
		m.Detail = marshal(detail)
	}
	return m
}

// withoutExamples removes "example" from each finding of a JSON list. A list with no examples is returned byte for byte.
func withoutExamples(stored string) string {
	var findings []map[string]json.RawMessage
	if !strings.Contains(stored, `"`+exampleKey+`":`) || json.Unmarshal([]byte(stored), &findings) != nil {
		return stored
	}
	for _, f := range findings {
		delete(f, exampleKey)
	}
	return marshal(findings)
}

// marshal is for strings and for JSON that has been parsed, with which it can't fail.
func marshal[T any](v T) string {
	text, _ := json.Marshal(v)
	return string(text)
}
