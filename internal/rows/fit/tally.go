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
}

// Finding is a rescue.Finding, with what only messages need.
type Finding struct {
	rescue.Finding
	// Line is where the first such record begins.
	Line int64
	// ColumnType is the DDL of the column's type, if there is a column.
	ColumnType string
	// Seen is the shape of a field that has no column.
	Seen *evolve.Shape
}

func (p *Plan) newTally(s *slot, path []string, v value.Value, reason rescue.Reason) *tally {
	t := &tally{slot: s, finding: Finding{Line: p.line(), Finding: rescue.Finding{
		Column: schema.FormatPath(path), Reason: reason, Example: example(v), Dropped: p.rescueColumn == nil,
	}}}
	p.tallies = append(p.tallies, t)
	return t
}

func example(v value.Value) string {
	if slices.ContainsFunc(v, func(n value.Node) bool { return n.HidesExcluded }) {
		return strconv.Quote(withheld)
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

func (p *Plan) count(t *tally) {
	if t.lastRow != p.rows {
		t.lastRow = p.rows
		t.finding.Rows++
		if t.finding.Reason.InRate() {
			p.lastInRate = p.rows
		} else {
			p.lastHollow = p.rows
		}
	}
}

// note counts a rescue from a known column.
func (p *Plan) note(s *slot, v value.Value, reason rescue.Reason) *tally {
	t := s.tallies[reason]
	if t == nil {
		t = p.newTally(s, s.path, v, reason)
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
	p.count(t)
	return t
}

// noteStray counts a rescue of a member that has no column in the struct s.
func (p *Plan) noteStray(s *slot, k *key, v value.Value, object uint64) {
	if v[0].Surplus {
		k = p.key(s, []byte("\x00surplus"))
	}
	reason, kept := p.strayReason(v), &k.stray
	if reason == rescue.EmptyObject {
		kept = &k.hollow
	}
	t := *kept
	if t == nil {
		if s.strays >= maxStrays {
			p.note(s, v, rescue.OverLimit)
			return
		}
		s.strays++
		t = p.newTally(s, append(slices.Clone(s.path), string(v.Name())), v, reason)
		t.key, t.finding.Seen, *kept = k, &evolve.Shape{}, t
	}
	p.count(t)
	if reason == rescue.NewColumn && (p.config.Options.InferColumnTypes || p.config.Traits.TypedCells || k.rule.leadsToJSON()) {
		p.observer.observe(t.finding.Seen, v, k.rule)
	}
	if reason == rescue.NewColumn || reason == rescue.OverLimit {
		p.seekRename(&t.rename, s, k, v, object)
	}
}

func (p *Plan) strayReason(v value.Value) rescue.Reason {
	switch {
	case v[0].Surplus:
		return rescue.Surplus
	case isHollow(v):
		return rescue.EmptyObject
	case !p.evolving:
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
func (p *Plan) Findings() []Finding {
	var findings []Finding
	crowded := map[*slot]int{}
	for _, t := range p.tallies {
		f := t.finding
		if from := p.renamedFrom(t); from != nil {
			f.RenamedFrom = schema.FormatPath(from.path)
			if shape := p.shapeOf(t.slot).Find(t.key.name); shape != nil {
				shape.RenamedFrom = f.RenamedFrom
			}
		}
		switch f.Reason {
		case rescue.TypeMismatch, rescue.Rounded:
			f.Type = p.typeForMisfits(t).String()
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

func (p *Plan) forgetTallies() {
	for _, t := range p.tallies {
		clear(t.slot.tallies)
		t.slot.strays = 0
		if t.key != nil {
			t.key.stray, t.key.hollow = nil, nil
		}
	}
	p.tallies = p.tallies[:0]
}
