package mend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// refitter turns batches of a revision's old schema into its new one. The columns
// that it involves are restored to records and loaded again; the others are shared.
// It belongs to one goroutine.
type refitter struct {
	*retyping
	restorer restorer
	fitter   *fit.Fitter
	// involved are the positions of those columns in a batch of the old schema.
	involved []int
	// oldRescue is a position there too, or -1. newRescue is the rescue column being built.
	oldRescue int
	newRescue *column.Batch
	sources   sourceRules
	// recomputer may be nil.
	recomputer *recomputer
	// excluder is nil unless fields are dropped. undropped is a row's rescued data without them.
	excluder  *fit.Excluder
	undropped []byte

	Moves
	leftIn            fewFiles
	occupied          []rescue.Finding
	row               value.Builder
	parser, newParser json.Parser
	text              []byte
}

// Moves counts the rows whose rescued data a retype changes.
type Moves struct {
	// Mended rows had rescued values, and all of them that concern the retype are now in columns.
	Mended int64 `json:"mended_rows"`
	// Rescued rows have such a value in their rescued data afterwards, old or new.
	Rescued int64 `json:"rescued_rows"`
	// Cleared rows had a dropped field in their rescued data.
	Cleared int64 `json:"cleared_rows,omitempty"`
}

// fewFiles collects source files' paths, and gives up when there are many or one is not known.
type fewFiles struct {
	paths   []string
	unknown bool
}

func (f *fewFiles) add(path []byte) {
	// They go into the manifest, which every commit copies.
	const most = 20
	switch {
	case f.unknown || slices.Contains(f.paths, string(path)):
	case len(path) == 0 || len(f.paths) == most:
		f.paths, f.unknown = nil, true
	default:
		f.paths = append(f.paths, string(path))
	}
}

func (f *fewFiles) join(other fewFiles) {
	if other.unknown {
		*f = other
	}
	for _, path := range other.paths {
		f.add([]byte(path))
	}
}

// spareRescueColumn catches misfits for a table that has no rescue column. No real column's name has a space.
const spareRescueColumn = "rescued data"

func (t *retyping) newRefitter() (*refitter, error) {
	o := t.Options.Schema
	before, after := t.before.Only(t.involves), t.after.Only(t.involves)
	// The load's own renames say under what other names a column's values may have been rescued.
	before, after = withAliases(before, o.Renames), withAliases(after, o.Renames)
	stored := rewrite.BatchColumns(t.before)
	f := &refitter{retyping: t, oldRescue: stored.Index(o.RescuedDataColumn), sources: t.newSourceRules(), recomputer: t.newRecomputer()}
	for _, field := range before.Fields {
		f.involved = append(f.involved, stored.Index(field.Name))
	}
	f.restorer = restorer{
		before: newOutline(before, "", nil), after: newOutline(after, "", nil), rules: t.rules,
		foldsCase: t.traits.FoldNames || !o.ReaderCaseSensitive, occupied: f.noteOccupied,
	}
	for _, path := range t.targets {
		// What is rescued under a computed column's name is its expression's input, and no value of the column.
		if !t.computed.Has(path[0]) {
			f.restorer.after.mark(path)
		}
	}
	if i := t.after.Index(o.RescuedDataColumn); i >= 0 {
		f.newRescue = column.NewBatch(schema.StructOf(t.after.Fields[i]), t.rules)
	}

	o.Evolution, o.RescuedDataColumn, o.ExcludeColumns, o.Renames = options.RescueNewColumns, spareRescueColumn, nil, nil
	o.SingleVariantColumn = "" // A restored record has its columns' names already.
	o.HashColumns = nil        // The stored values are hashes already.
	after.Fields = append(after.Fields, schema.Field{Name: spareRescueColumn})
	var err error
	if f.excluder, err = t.newExcluder(); err != nil {
		return nil, err
	}
	if f.fitter, err = fit.NewFitter(fit.Config{Type: after, Options: o, Rules: t.rules, Traits: t.traits, PartitionBy: t.leftOut()}); err != nil {
		return nil, err
	}
	return f, f.fitter.StartFile(fit.File{Line: func() int64 { return 0 }})
}

func withAliases(t schema.Type, renames []options.Rename) schema.Type {
	t = t.Clone()
	for _, rename := range renames {
		if _, from, to, err := findRename(&t, rename); err == nil {
			fieldmeta.AddAlias(to.field, from)
		}
	}
	return t
}

// concerning parses a row's rescued data, and returns it if any of it concerns the retype.
func (f *refitter) concerning(text []byte) value.Value {
	if text == nil {
		return nil
	}
	if rescued, err := f.parser.Parse(text); err == nil && f.restorer.after.reaches(rescued) {
		return rescued
	}
	return nil
}

// refit returns a batch that lasts as long as the one given, or until the next call.
func (f *refitter) refit(old *column.Batch) (*column.Batch, error) {
	fitted := f.fitter.Batch()
	fitted.Truncate(0)
	if f.newRescue != nil {
		f.newRescue.Truncate(0)
	}
	misfits := fitted.Root.Leaves[len(fitted.Root.Leaves)-1]
	cursor, rescues, paths := old.Columns(f.involved).Cursor(), rewrite.TextsOf(old, f.oldRescue), rewrite.PathsOf(old, f.pathFields)
	cursor.KeepsVariants = true
	for row := range old.Rows {
		text, path := rescues.Next(), paths.Next()
		if err := f.follow(path); err != nil {
			return nil, err
		}
		text, cleared := f.withoutDropped(text)
		if cleared {
			f.Cleared++
		}
		rescued := f.concerning(text)
		var misfit []byte
		before := f.fitter.RescuedRows()
		f.fitter.Row(f.restorer.restore(cursor.Record(&f.row, row), rescued))
		if err := f.fitter.CheckRequired(1); err != nil {
			return nil, refusal.Errorf("%v, so the retype would break that constraint", err)
		}
		if f.fitter.RescuedRows() > before {
			misfit = misfits.At(misfits.Count() - 1)
		}
		if misfit != nil || f.restorer.blocked {
			f.Rescued++
			f.leftIn.add(path)
		} else if rescued != nil {
			f.Mended++
		}
		if misfit != nil || rescued != nil {
			var err error
			if text, err = f.rescuedAfter(text, rescued != nil, misfit, path); err != nil {
				return nil, err
			}
		}
		if text != nil {
			leaf := f.newRescue.Root.Leaves[0]
			leaf.Pad(row)
			leaf.AppendStored(text, 0)
		}
	}
	if f.recomputer != nil {
		return f.recomputer.recompute(f.assemble(old, fitted), rewrite.PathsOf(old, f.pathFields))
	}
	return f.assemble(old, fitted), nil
}

// rescuedAfter is a row's new rescued data: what stays of the old, and what does not fit now.
func (f *refitter) rescuedAfter(old []byte, restored bool, misfit, path []byte) ([]byte, error) {
	if f.newRescue == nil {
		found := f.misfitFindings()[0]
		return nil, refusal.Errorf("%s has a value that would not fit, and the table has no rescue column to keep it in: "+
			"choose a type that holds it, such as %s, or add --rescued-data-column _rescued_data", found.Column, cmp.Or(found.Type, "STRING"))
	}
	if restored {
		old = f.restorer.keptJSON()
	}
	var kept, added value.Value
	var err error
	if old != nil {
		if kept, err = f.parser.Parse(old); err != nil || kept.Kind() != value.Object {
			return nil, refusal.Errorf("column %s holds text that is not a JSON object, so nothing more can be rescued into it", f.Options.Schema.RescuedDataColumn)
		}
	}
	if misfit != nil {
		if added, err = f.newParser.Parse(misfit); err != nil {
			return nil, fmt.Errorf("read rescued data back: %w", err)
		}
	}
	f.text = mergeRescued(f.text[:0], kept, added, path)
	if len(f.text) == 0 {
		return nil, nil
	}
	return f.text, nil
}

// assemble picks each column of the new schema from the batch that has it.
func (f *refitter) assemble(old, fitted *column.Batch) *column.Batch {
	sources := []*column.Batch{old, fitted}
	if fitted.Seal(); f.newRescue != nil {
		f.newRescue.Rows = old.Rows
		f.newRescue.Seal()
		sources = append(sources, f.newRescue)
	}
	nodes := map[string]*column.Node{}
	for _, computed := range f.recomputation.Columns.Fields {
		nodes[computed.Name] = &column.Node{} // A placeholder for a new computed column, which the shaper fills.
	}
	for _, source := range sources {
		for _, node := range source.Root.Children {
			nodes[node.Field.Name] = node
		}
	}
	root := &column.Node{Field: schema.Field{Type: f.after}}
	for _, field := range f.after.Fields {
		if node := nodes[field.Name]; node != nil {
			root.Children, root.Leaves = append(root.Children, node), append(root.Leaves, node.Leaves...)
		}
	}
	return &column.Batch{Root: root, Rows: old.Rows}
}

func (f *refitter) noteOccupied(path []string, v value.Value) {
	name := schema.FormatPath(path)
	i := slices.IndexFunc(f.occupied, func(found rescue.Finding) bool { return found.Column == name })
	if i < 0 {
		i, f.occupied = len(f.occupied), append(f.occupied, rescue.Finding{Column: name, Reason: rescue.RepeatedKey, Example: fit.Example(v.AppendJSON(nil))})
	}
	f.occupied[i].Rows++
}

// findings accounts for what is rescued from the rows so far.
func (f *refitter) findings() []rescue.Finding {
	findings := slices.Clone(f.occupied)
	if f.recomputer != nil {
		findings = append(findings, f.recomputer.exprErrors...)
	}
	return append(findings, f.misfitFindings()...)
}

// misfitFindings are those of the values that did not fit their columns.
func (f *refitter) misfitFindings() (findings []rescue.Finding) {
	for _, found := range f.fitter.Findings() {
		if found.Reason == rescue.NewColumn {
			if t, ok := fit.Policy(f.Options.Schema, format.Traits{}).TypeOf(found.Seen); ok {
				found.Type = t.String()
			}
		}
		findings = append(findings, found.Finding)
	}
	return findings
}
