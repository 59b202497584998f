package report

import (
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/state"
)

// mendExpression is the remedy for rescue.ExpressionError. No retype helps, since the fault is not in a column's type.
const mendExpression = "Mend the expression, such as with try_cast or a format"

// shapingOf joins the computed columns and the expectations in the stored options of some sources.
func shapingOf(sources []table.Source) (all options.Shaping) {
	for _, s := range sources {
		// Options that don't parse are refused by the commands that need them.
		if o, err := options.Parse(s.Options); err == nil {
			all.Columns, all.Expect = append(all.Columns, o.Shaping.Columns...), append(all.Expect, o.Shaping.Expect...)
			all.ExpectOrDrop, all.ExpectOrFail = append(all.ExpectOrDrop, o.Shaping.ExpectOrDrop...), append(all.ExpectOrFail, o.Shaping.ExpectOrFail...)
		}
	}
	return all
}

func (p *Pipeline) computed() shape.Computed { return p.shaping.Columns }

// accountOf spells the ledger's counts by the stored expectations.
func (p *Pipeline) accountOf(counts state.Shaped) account.Shaping {
	return account.Of(p.shaping.Expectations(), counts)
}

// expressionErrors returns the rescues of expressions that failed.
func (a *Audit) expressionErrors() []Rescue {
	return slices.DeleteFunc(append([]Rescue{}, a.Rescues...), func(r Rescue) bool { return r.Reason != rescue.ExpressionError })
}
