package batch

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/schema"
)

// A job is one batch. It reads its files in passes, each under one schema:
//
//  1. A pass decodes files in order. One that shows something that would change
//     the schema is pending: its rows are dropped and its shape is kept.
//  2. The pending shapes evolve the schema, and those files join the next pass.
//  3. Data files that hold rows of a file that did not load, or that the new
//     schema would read wrongly, are deleted, and their other files join it too.
//
// So the usual batch is one pass, and no rule about types is applied after the fact.
type job struct {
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
	// faults counts the panics, of which only the first is logged.
	faults atomic.Int64
}

type file struct {
	discovery.File
	// number is its place in job.files.
	number int
	// wanted is false for a file that is only sampled.
	wanted, sampled bool
	// rowLimit, unless negative, is how many rows a peek reads.
	rowLimit int64
	// whole forbids reading it in parts.
	whole    bool
	reported atomic.Int64
	// dropped reports that the pass lost some of its rows to another file's fault.
	dropped atomic.Bool
	// unrelated reports that its header had no name that the table knew, which a later pass could no longer tell.
	unrelated atomic.Bool
	// holdsMembers reports that it is an archive, once a member's header has been read.
	holdsMembers atomic.Bool

	done bool
	// reading is what the last pass made of it.
	reading
}

// written is a data file, with the schema that it was written under.
type written struct {
	datafile.Written
	sources []int
	layout  *layout
}

func (l *Loader) newJob(request Request) (*job, error) {
	j := &job{Loader: l, request: request, started: now()}
	for _, f := range request.Files {
		j.addFile(f).wanted = true
	}
	return j, j.readTable()
}

func (j *job) addFile(f discovery.File) *file {
	added := &file{File: f, number: len(j.files), rowLimit: -1}
	j.files = append(j.files, added)
	return added
}

func (j *job) run(ctx context.Context) error {
	if err := j.readStore(ctx); err != nil {
		return err
	}
	sample, err := j.chooseSample(ctx)
	if err != nil {
		return err
	}
	if err := j.chooseFormat(ctx); err != nil {
		return err
	}
	if err := j.checkPartitionBy(ctx); err != nil {
		return err
	}
	var crowded map[string]bool
	if len(sample) > 0 {
		if crowded, err = j.infer(ctx); err != nil {
			return err
		}
	}
	if err := j.adoptOptions(ctx); err != nil {
		return err
	}
	growth := evolve.NewGrowth(j.policy, crowded)
	grows := func(shape *fit.Shape) bool { return growth.Changes(j.data, shape) }
	for _, f := range j.sample {
		// What was loaded while sampling may yet add to a hinted struct, or widen a hinted column.
		f.done = f.done && (f.status != Loaded || f.shape == nil || !grows(f.shape))
	}
	for {
		if j.layout, err = j.newLayout(j.data, nil); err != nil {
			return err
		}
		j.settle(ctx)
		todo := filter(j.files, func(f *file) bool { return f.wanted && !f.done })
		if len(todo) == 0 {
			return nil
		}
		pending, err := j.pass(ctx, todo, passMode{grows: grows})
		if err != nil {
			return err
		}
		if err := j.evolveOrHoldBack(ctx, growth, crowded, pending); err != nil {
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
func (j *job) settle(ctx context.Context) {
	holds := map[*layout]bool{j.layout: true}
	for {
		var spoilt []written
		j.written = slices.DeleteFunc(j.written, func(w written) bool {
			if _, known := holds[w.layout]; !known {
				holds[w.layout] = j.layout.holds(w.layout)
			}
			if holds[w.layout] && !slices.ContainsFunc(w.sources, func(n int) bool { return !j.files[n].loaded() }) {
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
				if j.files[n].loaded() {
					j.files[n].done = false
				}
			}
		}
		datafile.Discard(ctx, j.config.Data, dataFiles(spoilt))
	}
}

func (f *file) loaded() bool { return f.done && f.status == Loaded }

func (j *job) sawRows() bool {
	return slices.ContainsFunc(j.files, func(f *file) bool { return f.rows > 0 && !f.unreadable() })
}

func dataFiles(all []written) []datafile.Written {
	files := make([]datafile.Written, len(all))
	for i, w := range all {
		files[i] = w.Written
	}
	return files
}

func (j *job) result() *Result {
	r := &Result{
		Files: make([]Outcome, len(j.request.Files)), Data: dataFiles(j.written), Format: j.kind.Name,
		Schema: j.request.Table.Schema, PartitionBy: j.layout.partitionBy, SchemaVersion: -1,
	}
	if j.stored != nil {
		r.SchemaVersion = j.stored.Number
	}
	if len(j.layout.changes) > 0 {
		r.Schema = j.layout.table.JSON()
	}
	r.NewColumns = j.newColumns()
	r.Widened = slices.ContainsFunc(j.layout.changes, func(c schema.Change) bool { return c.Kind == schema.Widened })
	for i, f := range j.files[:len(r.Files)] {
		r.Files[i] = Outcome{File: f.File, Status: f.status, Err: f.err, Rows: f.rows, RescuedRows: f.rescuedRows, CorruptRows: f.corruptRows}
		r.Files[i].PassedMembers = f.members.litter + f.members.others
		for _, finding := range f.findings {
			r.Files[i].Findings = append(r.Files[i].Findings, finding.Finding)
		}
	}
	return r
}

// newColumns are those that the table gains, or for a new table those that its sample did not have.
func (j *job) newColumns() []string {
	changes := j.layout.changes
	if len(j.withoutOwn(j.table).Fields) == 0 {
		changes = j.evolved
	}
	columns := []string{}
	for _, c := range changes {
		if c.Kind == schema.Added {
			columns = append(columns, c.Column)
		}
	}
	return columns
}
