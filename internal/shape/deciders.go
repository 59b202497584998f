package shape

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/schema"
)

// Decider is a value that says which change to a keyed table a record is. It is a key, a sequence or an
// input of --delete-when, or one of those is computed from it. If it is wrong, so is some other record's row.
type Decider struct {
	Path []string
	Role Role
}

// Role is the option for which a value decides.
type Role string

// The roles.
const (
	ForKey      Role = "--keys"
	ForSequence Role = "--sequence-by"
	ForDelete   Role = "--delete-when"
)

func (p *Plan) findDeciders() {
	addInputs := func(of *typedStep, role Role) {
		for _, step := range of.dependsOn {
			for _, path := range step.program.Inputs() {
				p.Deciders = append(p.Deciders, Decider{path, role})
			}
		}
	}
	addColumns := func(columns []schema.Field, role Role) {
		for _, f := range columns {
			p.Deciders = append(p.Deciders, Decider{[]string{f.Name}, role})
			if at := p.slots[p.Type.Index(f.Name)]; at >= p.firstComputed {
				addInputs(p.columns[at-p.firstComputed], role)
			}
		}
	}
	addColumns(p.keyed.Keys, ForKey)
	addColumns(p.keyed.Sequence, ForSequence)
	for _, step := range p.deletes {
		addInputs(step, ForDelete)
	}
}

// Within reports whether the value is a column, which is spelled as in a finding, or lies inside it.
func (d Decider) Within(column string) bool {
	return strings.HasPrefix(strings.ToLower(schema.FormatPath(d.Path))+".", strings.ToLower(column)+".")
}

// Sources returns some columns' names, and those of all the columns and fields from which they are computed.
func Sources(computed []options.Named, names ...string) []string {
	names = slices.Clone(names)
	for _, c := range slices.Backward(computed) {
		if slices.ContainsFunc(names, func(name string) bool { return fieldmeta.SameColumn(strings.Trim(name, "`"), c.Name) }) {
			names = append(names, NamesIn(c.Expression)...)
		}
	}
	return names
}

// NamesIn returns the top-level columns that an expression reads. One that does not parse, which Parse refuses, reads none.
func NamesIn(expression string) []string {
	parsed, err := expr.Parse(expression)
	if err != nil {
		return nil
	}
	return parsed.Names()
}
