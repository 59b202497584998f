package mend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// planRecomputation extends the revision to the computed and generated columns that it names, or whose inputs it changes.
// fields are the files' own, from the schema store.
func (t *retyping) planRecomputation(fields schema.Type) error {
	o := t.Options.Schema
	steps, err := shape.Parse(t.Options.Shaping)
	if err != nil {
		return err
	}
	zone, err := column.LoadZone(o.TimeZone)
	if err != nil {
		return err
	}
	c := shape.Config{Fitted: t.after, Table: t.after, Rules: t.head.Rules, PartitionBy: t.leftOut(), RescueColumn: o.RescuedDataColumn, Zone: zone}
	named := t.after.Only(t.involves)
	isNamed := func(name string) bool { return named.Index(name) >= 0 }
	if t.recomputation, err = steps.Recompute(shape.Retyping{Config: c, Names: isNamed, Mixed: hasMixedRows(t.head)}); err != nil {
		return unchangedBecause(err)
	}
	// Nothing rescued from a field that a computed column replaces is fitted again, so its findings stand.
	t.after, t.covers = t.after.Clone(), slices.DeleteFunc(t.covers, t.computed.Replace)
	for _, f := range t.recomputation.Columns.Fields {
		t.rewritesAll = t.rewritesAll || isNamed(f.Name)
		if err := t.set(schema.Hint{Path: []string{f.Name}, Type: f.Type}); err != nil {
			return err
		}
		// Its old values are not fitted again.
		t.targets = slices.DeleteFunc(t.targets, func(path []string) bool { return path[0] == f.Name })
	}
	checkLoad := func(columns, settled schema.Type) error {
		c.Fitted, c.Table = steps.AsRead(columns, fields), settled
		_, err := steps.Check(c)
		return err
	}
	if shape.UnknownColumn(checkLoad(t.before, t.before)) != nil {
		return nil // An expression reads a hinted column that no load has added yet.
	}
	// A computed column that the request names may get any type, since its expression may be about to change.
	if err := checkLoad(t.after, t.after.Only(func(name string) bool { return !isNamed(name) })); err != nil {
		return unchangedBecause(err)
	}
	t.unsuited = checkLoad(t.after, t.after)
	return nil
}

func unchangedBecause(err error) error {
	if options.IsUsage(err) {
		return options.Usagef("after this retype the pipeline could not load, so nothing was changed. Mend the expression first, or name its column in the same retype: %w", err)
	}
	return fmt.Errorf("the table's rules would not hold after this retype, so nothing was changed: %w", err)
}

// hasMixedRows reports whether some of a table's rows may have been shaped under other options than the pipeline's latest.
func hasMixedRows(head *table.Head) bool {
	sources := head.Manifest.Sources
	return len(head.Pipelines) > 1 || slices.ContainsFunc(sources, func(s table.Source) bool {
		return s.Options["column"] != sources[0].Options["column"] || s.Options["time-zone"] != sources[0].Options["time-zone"]
	})
}

// recomputer is a refitter's last step, if there is a column to compute or a rule to hold.
type recomputer struct {
	shaper     *shape.Shaper
	rows       *column.Batch
	required   fit.Required
	exprErrors []rescue.Finding
}

func (t *retyping) newRecomputer() *recomputer {
	if t.recomputation.Plan == nil {
		return nil
	}
	rows := column.NewBatch(t.after, t.rules)
	return &recomputer{rows: rows, shaper: t.recomputation.Plan.NewShaper(rows), required: fit.RequiredIn(rows)}
}

// recompute takes rows of the new schema, but for the columns that it computes. paths are those of the same rows.
func (r *recomputer) recompute(refitted *column.Batch, paths rewrite.RowPaths) (*column.Batch, error) {
	var path []byte
	next := 0
	pathOf := func(row int) []byte {
		for ; next <= row; next++ {
			path = paths.Next()
		}
		return path
	}
	r.rows.Truncate(0)
	v := r.shaper.Shape(shape.Input{Rows: refitted, File: pathOf})
	if b := v.Breach; b != nil {
		return nil, refusal.Errorf("a row of %s would break %s, so nothing was changed: mend that file and replay it first", cmp.Or(string(pathOf(b.Row)), "the table"), b.Rule)
	}
	if null := r.required.FirstNull(r.rows, r.rows.Rows, nil); null != nil {
		return nil, refusal.Errorf("%v, so the retype would break that constraint", null)
	}
	for _, f := range v.Errors {
		i := slices.IndexFunc(r.exprErrors, func(found rescue.Finding) bool { return found.Column == f.Subject })
		if i < 0 {
			i, r.exprErrors = len(r.exprErrors), append(r.exprErrors, rescue.Finding{Column: f.Subject, Reason: rescue.ExpressionError, Example: fit.Example(f.Inputs), Dropped: !f.Rescued})
		}
		r.exprErrors[i].Rows++
	}
	return r.rows, nil
}

// reportRecomputation says which columns were computed again, and what is left for the user to do.
func (t *retyping) reportRecomputation(r *Retyped) {
	for _, f := range t.recomputation.Columns.Fields {
		r.Recomputed = append(r.Recomputed, f.Name)
	}
	if r.Stale, r.WhyStale = t.recomputation.Stale, "an expression reads a field whose own values the table does not keep"; hasMixedRows(t.head) {
		r.WhyStale = "the table's other pipelines or sources may have other expressions"
	}
	r.Unsuited = t.unsuited
}
