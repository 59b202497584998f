package fit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

const (
	// maxExample is how much of a value a finding keeps.
	maxExample = 120
	// maxStrays is how many unknown names in one struct get a finding each, for one file.
	maxStrays = 250
)

// tally is a finding in the making.
type tally struct {
	finding Finding
	lastRow uint64
	// slot is the column, or for an unknown field the struct that lacks one.
	slot *slot
	key  *key
	// holds is a type that would take the column's misfits so far.
	holds  schema.Type
	rename renameSearch
	// hasKeptExample reports that the finding's example is from a row that stays. See Hit.
	hasKeptExample bool
}

// Finding is a rescue.Finding, with what only messages need.
type Finding struct {
	rescue.Finding
	// Line is where the first such record begins.
	Line int64
	// ColumnType is the DDL of the column's type, if there is a column.
	ColumnType string
	// Cause says why an expression failed.
	Cause string
	// Seen is the shape of a field that has no column.
	Seen *evolve.Shape
}

func (ft *Fitter) newTally(s *slot, path []string, v value.Value, reason rescue.Reason) *tally {
	t := &tally{slot: s, finding: Finding{Line: ft.line(), Finding: rescue.Finding{
		Column: schema.FormatPath(path), Reason: reason, Example: example(v), Dropped: ft.rescueColumn == nil,
	}}}
	ft.tallies = append(ft.tallies, t)
	return t
}

func example(v value.Value) string {
	if slices.ContainsFunc(v, func(n value.Node) bool { return n.HidesProtected }) {
		return strconv.Quote(withheldExample)
	}
	return Example(v.AppendJSON(nil))
}

// Example cuts text to the length that a finding keeps.
func Example(text []byte) string {
	if len(text) <= maxExample {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:maxExample]), "") + "…"
}

func (ft *Fitter) count(t *tally, v value.Value) {
	if t.lastRow != ft.rows {
		t.lastRow = ft.rows
		if t.finding.Rows++; ft.config.Provisional {
			ft.addHit(t, v)
		}
		if t.finding.Reason.InRate() {
			ft.lastInRate = ft.rows
		} else {
			ft.lastHollow = ft.rows
		}
	}
}

// note counts a rescue from a known column.
func (ft *Fitter) note(s *slot, v value.Value, reason rescue.Reason) *tally {
	t := s.tallies[reason]
	if t == nil {
		t = ft.newTally(s, s.path, v, reason)
		t.holds = s.node.Field.Type
		t.finding.ColumnType = t.holds.String()
		switch reason {
		case rescue.CaseMismatch:
			t.finding.Flag = "--reader-case-sensitive=false"
		case rescue.TypeMismatch:
			t.finding.Castable = true
		}
		if s.tallies == nil {
			s.tallies = map[rescue.Reason]*tally{}
		}
		s.tallies[reason] = t
	}
	ft.count(t, v)
	return t
}

// noteStray counts a rescue of a member that has no column in the struct s.
func (ft *Fitter) noteStray(s *slot, k *key, v value.Value, object uint64) {
	if v[0].Surplus {
		k = ft.key(s, []byte("\x00surplus"))
	}
	reason, kept := ft.strayReason(v), &k.stray
	if reason == rescue.EmptyObject {
		kept = &k.hollow
	}
	t := *kept
	if t == nil {
		if s.strays >= maxStrays {
			ft.note(s, v, rescue.OverLimit)
			return
		}
		s.strays++
		t = ft.newTally(s, append(slices.Clone(s.path), string(v.Name())), v, reason)
		t.key, t.finding.Seen, *kept = k, &evolve.Shape{}, t
	}
	ft.count(t, v)
	if reason == rescue.NewColumn && (ft.config.Options.InferColumnTypes || ft.config.Traits.TypedCells || k.rule.leadsToJSON()) {
		ft.observer.observe(t.finding.Seen, v, k.rule)
	}
	if reason == rescue.NewColumn || reason == rescue.OverLimit {
		ft.seekRename(&t.rename, s, k, v, object)
	}
}

func (ft *Fitter) strayReason(v value.Value) rescue.Reason {
	switch {
	case v[0].Surplus:
		return rescue.Surplus
	case isHollow(v):
		return rescue.EmptyObject
	case !ft.evolving:
		return rescue.NewColumn
	}
	// The file is read again if the schema grows. So here a stray is one that could get no column.
	return rescue.OverLimit
}

// isHollow reports a value that has nothing in it but empty objects, such as {} or {"a":[{},null]}. No type can be inferred for it.
func isHollow(v value.Value) bool {
	hollow := v.Kind() == value.Object
	for item := range v.Items() {
		if isHollow(item) {
			hollow = true
		} else if v.Kind() == value.Object || item.Kind() != value.Null {
			return false
		}
	}
	return hollow
}

// Findings ends the file, and returns the account of what was rescued from it.
func (ft *Fitter) Findings() []Finding {
	var findings []Finding
	crowded := map[*slot]int{}
	for _, t := range ft.tallies {
		f := t.finding
		if from := ft.renamedFrom(t); from != nil {
			f.RenamedFrom = schema.FormatPath(from.path)
			if shape := ft.shapeOf(t.slot).Find(t.key.name); shape != nil {
				shape.RenamedFrom = f.RenamedFrom
			}
		}
		if f.Rows == 0 {
			continue // All its rows were filtered out.
		}
		switch f.Reason {
		case rescue.TypeMismatch, rescue.Rounded:
			f.Type = ft.typeForMisfits(t).String()
		case rescue.OverLimit:
			// Keys that are really data would each make a finding: the object that holds them gets one.
			if i, seen := crowded[t.slot]; seen {
				findings[i].Rows = max(findings[i].Rows, f.Rows)
				continue
			}
			f, crowded[t.slot] = t.overLimit(), len(findings)
		}
		findings = append(findings, f)
	}
	return findings
}

func (t *tally) overLimit() Finding {
	f := t.finding
	f.RenamedFrom, f.Seen, f.Flag = "", nil, "--max-columns"
	if t.slot.parent != nil {
		f.Column, f.Flag = schema.FormatPath(t.slot.path), "--max-new-keys"
		f.Type = schema.MapOf(schema.Of(schema.String), schema.Of(schema.String)).String()
	}
	return f
}

func (ft *Fitter) forgetTallies() {
	for _, t := range ft.tallies {
		clear(t.slot.tallies)
		t.slot.strays = 0
		if t.key != nil {
			t.key.stray, t.key.hollow = nil, nil
		}
	}
	ft.tallies, ft.hits = ft.tallies[:0], ft.hits[:0]
}
