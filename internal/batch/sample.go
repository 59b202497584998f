package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// Inferring a schema and then loading would read the sample twice. Instead the
// schema is guessed from the sample's first rows, and the whole sample is loaded
// under the guess, with guards that refuse any value that would change it. If
// none does, the guess is exactly what a full reading would have inferred, and
// the rows are already written. If one does, the guess is corrected and the files that it affects are read again.

const (
	peekFiles = 32
	peekRows  = 1000
)

// chooseSample returns no files if there is a schema already.
func (b *batch) chooseSample(ctx context.Context) ([]*file, error) {
	o := b.config.Options.Schema
	if b.stored != nil || !b.infers() {
		return nil, nil
	}
	listed := b.request.Files
	if b.request.Sample != nil {
		var err error
		if listed, err = b.request.Sample(ctx, o.SampleFiles); err != nil {
			return nil, fmt.Errorf("listing a sample: %w", err)
		}
	}
	requested := make(map[string]*file, len(b.files))
	for _, f := range b.files {
		requested[f.URL] = f
	}
	var size int64
	for _, l := range listed {
		if len(b.sample) == o.SampleFiles || size >= o.SampleBytes {
			break
		}
		f := requested[l.URL]
		if f == nil {
			f = b.addFile(l)
		}
		b.sample, size = append(b.sample, f), size+f.Size
	}
	if b.sample == nil {
		b.sample = slices.Clone(b.files[:min(len(b.files), o.SampleFiles)])
	}
	return b.sample, nil
}

// infer sets b.inferred, unless no file shows a column. It returns the paths of the objects with too many keys to be structs.
func (b *batch) infer(ctx context.Context) (crowded map[string]bool, err error) {
	shape, err := b.readSample(ctx)
	// If nothing of the sample can be read, the batch's other files stand in for it.
	for err == nil && shape.Empty() {
		for _, f := range b.sample {
			f.sampled = true
		}
		rest := filter(b.files, func(f *file) bool { return !f.sampled })
		if len(rest) == 0 {
			return nil, b.blameOptions()
		}
		b.sample = rest[:min(len(rest), b.config.Options.Schema.SampleFiles)]
		shape, err = b.readSample(ctx)
	}
	if err != nil {
		return nil, err
	}
	return b.inferred.Crowded, nil
}

// blameOptions returns a refusal if the options selected no record in some file, as a wrong --row-tag or --sheet does.
// Otherwise a first load would record every file as failed.
func (b *batch) blameOptions() error {
	for _, f := range b.files {
		if errors.Is(f.Err, format.ErrNoRecords) {
			return refusal.Of(options.Usagef("%s: %v", f.URL, f.Err))
		}
	}
	return nil
}

func (b *batch) readSample(ctx context.Context) (*evolve.Shape, error) {
	for {
		shape, drawnOn, err := b.guess(ctx)
		if err != nil || shape.Empty() {
			return shape, err
		}
		if err := b.confirm(ctx, shape); err != nil {
			return nil, err
		}
		// A file that proves unreadable must leave no trace in the schema, so then all begins again without it.
		if !slices.ContainsFunc(drawnOn, (*file).unreadable) {
			return shape, nil
		}
		b.inferred = nil
		for _, f := range b.sample {
			f.done = f.unreadable()
		}
	}
}

func (f *file) unreadable() bool {
	return f.done && f.Status != decode.Loaded && f.Status != decode.Empty
}

// guess returns the shape of the sample's first rows, and the files that those came from.
// For a typed format, such as Parquet, it is the shape that all the sample's files declare.
func (b *batch) guess(ctx context.Context) (shape *evolve.Shape, drawnOn []*file, err error) {
	b.layout = b.peekLayout()
	b.settle(ctx)
	shape = &evolve.Shape{}
	rest := filter(b.sample, func(f *file) bool { return !f.done })
	for shape.Empty() && len(rest) > 0 {
		head := b.firstFiles(rest)
		rest = rest[len(head):]
		if err := b.peek(ctx, head); err != nil {
			return nil, nil, err
		}
		for _, f := range head {
			if f.loaded() {
				if f.Shape != nil {
					shape.Merge(f.Shape)
				}
				f.done, drawnOn = false, append(drawnOn, f)
			}
			f.RowLimit = -1
		}
	}
	return shape, drawnOn, nil
}

// firstFiles picks the files to peek at, and limits their rows.
func (b *batch) firstFiles(files []*file) []*file {
	if b.plan().DeclaresAll() {
		for _, f := range files {
			f.RowLimit = 0
		}
		return files
	}
	n := 1
	for size := files[0].Size; n < min(len(files), peekFiles) && size < decode.PeekBytes; n++ {
		size += files[n].Size
	}
	files[n-1].RowLimit = peekRows
	return files[:n]
}

// confirm infers a schema from shape, and reads the whole sample under it. What the files show is merged into shape,
// and this repeats until no file would change the schema. The result is b.inferred.
func (b *batch) confirm(ctx context.Context, shape *evolve.Shape) error {
	given, _ := evolve.Union(b.given, b.captures)
	given, _ = evolve.Union(given, b.folderColumns(b.sample))
	base := b.data
	for {
		b.inferred = new(b.policy.Infer(shape, given, b.hints))
		if b.plan().DeclaresAll() {
			return nil
		}
		guess := b.inferred
		b.data, _ = evolve.Union(base, guess.Type)
		b.folders = nil
		b.addFolderColumns()
		var err error
		b.layout, err = b.newLayout(b.data, guardsBeside(base, guardsOf(b.policy, guess)))
		if b.data = base; err != nil {
			return err
		}
		b.settle(ctx)
		todo := filter(b.sample, func(f *file) bool { return !f.done })
		if len(todo) == 0 {
			return nil
		}
		plan := b.plan()
		plan.KeepShapes, plan.Grows = true, contradicts(b.policy, shape, given, b.hints)
		pending, err := b.pass(ctx, plan, todo)
		if err != nil {
			return err
		}
		for _, f := range todo {
			if f.Shape != nil && (f.loaded() || slices.Contains(pending, f)) {
				shape.Merge(f.Shape)
			}
		}
	}
}

// contradicts returns a test for whether a file's shape would change what is inferred from the sample so far.
func contradicts(policy evolve.Policy, sample *evolve.Shape, given schema.Type, hints []schema.Hint) func(*evolve.Shape) bool {
	sample = merged(sample)
	guess := policy.Infer(sample, given, hints)
	guards := guardsOf(policy, &guess)
	return func(more *evolve.Shape) bool {
		next := policy.Infer(merged(sample, more), given, hints)
		return !next.Type.Equal(guess.Type) || !maps.Equal(guardsOf(policy, &next), guards)
	}
}

// merged returns a new shape.
func merged(shapes ...*evolve.Shape) *evolve.Shape {
	sum := &evolve.Shape{}
	for _, s := range shapes {
		sum.Merge(s)
	}
	return sum
}

// guardsOf marks the columns whose type the rest of the sample could still change.
func guardsOf(policy evolve.Policy, guess *evolve.Inference) map[string]column.Guard {
	byReason := map[evolve.Reason]column.Guard{evolve.OnlyNulls: column.GuessedFromNulls, evolve.AllFit: column.Guessed}
	if policy.Markup {
		byReason[evolve.HasText] = column.Guessed // The element may yet turn out to have children.
	}
	guards := make(map[string]column.Guard, len(guess.Why))
	for path, why := range guess.Why {
		guards[path] = byReason[why]
	}
	return guards
}

// guardsBeside drops the guards of columns that an existing table has already given a type.
func guardsBeside(table schema.Type, guards map[string]column.Guard) map[string]column.Guard {
	kept := maps.Clone(guards)
	for _, f := range table.Fields {
		name := strings.ToLower(schema.FormatPath([]string{f.Name}))
		maps.DeleteFunc(kept, func(path string, _ column.Guard) bool {
			path = strings.ToLower(path)
			return path == name || strings.HasPrefix(path, name+".")
		})
	}
	return kept
}
