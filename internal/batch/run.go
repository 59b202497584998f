package batch

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// batch is one call of Load. It reads its files in passes, each under one schema:
//
//  1. A pass decodes files in order. One that shows something that would change
//     the schema is pending: its rows are dropped and its shape is kept.
//  2. The pending shapes evolve the schema, and those files join the next pass.
//  3. Data files that hold rows of a file that did not load, or that the new
//     schema would read wrongly, are deleted, and their other files join it too.
//
// So the usual batch is one pass, and rows that are already written are never converted to another type.
type batch struct {
	*Loader
	schemaState
	request Request
	kind    formats.Kind
	policy  evolve.Policy
	started time.Time
	// dry stores and writes nothing.
	dry bool
	// files are the request's, and then any others of the sample.
	files []*file
	// sample has the files that a first schema is inferred from, in name order.
	sample  []*file
	written []written
	onPanic func(in, cause string)
}

// written is a data file, with the schema that it was written under.
type written struct {
	table.DataFile
	sources []int
	layout  *layout
}

func (l *Loader) newBatch(request Request) (*batch, error) {
	if err := l.checkKeying(request.Table); err != nil {
		return nil, err
	}
	b := &batch{Loader: l, request: request, started: now()}
	var logged sync.Once
	b.onPanic = func(in, cause string) {
		logged.Do(func() {
			l.config.Log.Error("A bug in Silt was met, and contained. Please report it.", "in", in, "panic", cause, "stack", string(debug.Stack()))
		})
	}
	for _, f := range request.Files {
		b.addFile(f).Wanted = true
	}
	return b, b.readTable()
}

func (b *batch) addFile(f discovery.File) *file {
	added := &file{File: decode.File{File: f, Number: len(b.files), RowLimit: -1}}
	b.files = append(b.files, added)
	return added
}

func (b *batch) run(ctx context.Context) error {
	if err := b.readStore(ctx); err != nil {
		return err
	}
	sample, err := b.chooseSample(ctx)
	if err != nil {
		return err
	}
	if err := b.chooseFormat(ctx); err != nil {
		return err
	}
	if err := b.checkPartitionBy(ctx); err != nil {
		return err
	}
	var crowded map[string]bool
	if len(sample) > 0 {
		if crowded, err = b.infer(ctx); err != nil {
			return err
		}
	}
	if err := b.addOptionColumns(ctx); err != nil {
		return err
	}
	growth := evolve.NewGrowth(b.policy, crowded)
	grows := growth.Grows(b.data)
	for _, f := range b.sample {
		// A file that was loaded while sampling is read again if it would add a field to a hinted struct, or widen a hinted column.
		f.done = f.done && (f.Status != decode.Loaded || f.Shape == nil || !grows(f.Shape))
	}
	for {
		if b.layout, err = b.newLayout(b.data, nil); err != nil {
			return err
		}
		b.rereadIfShapingChanged()
		b.settle(ctx)
		todo := filter(b.files, func(f *file) bool { return f.Wanted && !f.done })
		if len(todo) == 0 {
			return nil
		}
		plan := b.plan()
		plan.Grows = growth.Grows(b.data)
		pending, err := b.pass(ctx, plan, todo)
		if err != nil {
			return err
		}
		if err := b.evolve(ctx, growth, crowded, pending); err != nil {
			return err
		}
	}
}

func filter(files []*file, keep func(*file) bool) []*file {
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return !keep(f) })
}

func names(t schema.Type) []string {
	all := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		all[i] = f.Name
	}
	return all
}

// settle deletes the data files that can't be committed, and marks their source files to be read again.
// It repeats, because those source files may have rows in other data files, which must then go too.
func (b *batch) settle(ctx context.Context) {
	holds := map[*layout]bool{b.layout: true}
	for {
		var spoilt []written
		b.written = slices.DeleteFunc(b.written, func(w written) bool {
			if _, known := holds[w.layout]; !known {
				holds[w.layout] = b.layout.canRead(w.layout)
			}
			if holds[w.layout] && !slices.ContainsFunc(w.sources, func(n int) bool { return !b.files[n].loaded() }) {
				return false
			}
			spoilt = append(spoilt, w)
			return true
		})
		if len(spoilt) == 0 {
			return
		}
		for _, w := range spoilt {
			for _, n := range w.sources {
				if b.files[n].loaded() {
					b.files[n].done = false
				}
			}
		}
		datafile.Discard(ctx, b.config.Data, dataFiles(spoilt))
	}
}

func (f *file) loaded() bool { return f.done && f.Status == decode.Loaded }

func (b *batch) sawRows() bool {
	return slices.ContainsFunc(b.files, func(f *file) bool { return f.Rows > 0 && !f.unreadable() })
}

func dataFiles(all []written) []table.DataFile {
	files := make([]table.DataFile, len(all))
	for i, w := range all {
		files[i] = w.DataFile
	}
	return files
}

func (b *batch) result() *Result {
	r := &Result{
		Files: make([]Outcome, len(b.request.Files)), Data: dataFiles(b.written), Format: b.kind.Name,
		Schema: b.request.Table.Schema, PartitionBy: b.layout.partitionBy, SchemaVersion: -1, Keying: b.keying(),
	}
	if b.stored != nil {
		r.SchemaVersion = b.stored.Number
	}
	if len(b.layout.changes) > 0 {
		r.Schema = b.layout.table.JSON()
	}
	r.NewColumns = b.newColumns()
	r.Widened = slices.ContainsFunc(b.layout.changes, func(c schema.Change) bool { return c.Kind == schema.Widened })
	for i, f := range b.files[:len(r.Files)] {
		r.Files[i] = Outcome{File: f.File.File, Status: f.Status, Err: f.Err, RescuedRows: f.RescuedRows, CorruptRows: f.CorruptRows, Shaped: b.countsOf(f)}
		r.Files[i].Rows = f.Rows - r.Files[i].Shaped.Filtered - r.Files[i].Shaped.Dropped
		r.Files[i].PassedMembers = f.Members.Litter + f.Members.Others
		for _, finding := range f.Findings {
			r.Files[i].Findings = append(r.Files[i].Findings, finding.Finding)
		}
	}
	return r
}

// newColumns names the columns that the table gains. For a new table, it names only those that came after the sample.
func (b *batch) newColumns() []string {
	changes := b.layout.changes
	if len(b.withoutOwn(b.shapedTable).Fields) == 0 {
		changes = b.evolved
	}
	columns := []string{}
	for _, c := range changes {
		if c.Kind == schema.Added {
			columns = append(columns, c.Column)
		}
	}
	return columns
}
