package batch

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/archive"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
)

// decoder is one goroutine's share of a pass.
type decoder struct {
	*pass
	format format.Format
	plan   *fit.Plan
	batch  *column.Batch
	// writer is nil if nothing is written.
	writer *datafile.Sink
	// sources are the files that have rows in the batch.
	sources   []int
	constants []fit.Constant
	// archive is made when the first is met.
	archive *archive.Reader

	// Of the unit in hand:
	unit   *unit
	reader format.Reader
	// member is empty outside an archive.
	member string
	// first is where its rows begin in the batch.
	first int
	flaws flaws
	bad   badRecords
	loan  loan
}

// stop is an error that ends the whole pass, where any other from a reader ends only its file.
type stop struct{ error }

func (p *pass) newDecoder() (d *decoder, err error) {
	d = &decoder{pass: p}
	if p.set != nil {
		d.writer = p.set.NewSink()
	}
	return d, d.reset()
}

// reset lets go of all that has read a file: the format, the plan, and the batch with its rows.
func (d *decoder) reset() (err error) {
	if d.plan, err = fit.NewPlan(d.layout.fit); err == nil {
		d.format, d.reader, d.archive, d.batch, d.sources = nil, nil, nil, d.plan.Batch(), nil
	}
	return err
}

// decode reads one unit. What is wrong with the file goes into the unit; the error is for what is wrong with the batch.
func (d *decoder) decode(ctx, uploads context.Context, u *unit) error {
	defer d.repay()
	if err := d.decodeUnit(ctx, uploads, u); err != nil {
		return err
	}
	return d.shrink()
}

func (d *decoder) decodeUnit(ctx, uploads context.Context, u *unit) error {
	if d.batch.Bytes() >= d.budget.pageBytes {
		if err := d.flush(); err != nil {
			return err
		}
	}
	d.unit, d.first, d.bad = u, d.batch.Rows, badRecords{}
	source := d.newSource(ctx, u)
	defer source.close()
	err := d.guard(u.file.URL, func() error { return d.read(ctx, uploads, source) })
	if err != nil || u.pending {
		d.bad.abort()
	} else if err = d.bad.close(); err != nil {
		err = stop{err}
	}
	if options.IsUsage(err) {
		return refusal{err}
	}
	if stopped, ok := errors.AsType[stop](err); ok {
		return stopped.error
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, panicked := errors.AsType[*fault](err); panicked {
		u.status, u.err = Failed, err
		return d.abandon()
	}
	if err != nil {
		if u.status, u.err = source.verdict(err); Permanent(u.err) {
			u.status = Stuck
		}
	} else if !d.peek {
		source.reportRest()
	}
	d.keepRows(err == nil && !u.pending)
	return nil
}

func (d *decoder) read(ctx, uploads context.Context, source *source) error {
	u := d.unit
	err := d.open(d.withRoom(ctx, source.input(u.notice)))
	if err == nil {
		err = d.readOpened(ctx, uploads)
	} else if u.part == nil && !d.kind.AsStored && !source.failed() {
		err = d.readArchive(ctx, uploads, source, err)
	}
	if err == nil && u.part == nil && u.rows+u.corruptRows == 0 && !u.pending && !d.peek {
		u.status = Empty
	}
	return err
}

func (d *decoder) readOpened(ctx, uploads context.Context) error {
	err := d.readInTurn(ctx, uploads)
	if d.unit.part != nil {
		d.unit.lines = d.reader.Line() - 1
	}
	d.reader.Close()
	if err == nil {
		err = d.checkRecords()
	}
	if err == nil {
		d.conclude()
	}
	return err
}

// abandon drops the whole batch, which a panic may have left with half a value. Its other files are read again.
func (d *decoder) abandon() error {
	if d.writer != nil {
		for _, number := range d.sources {
			d.files[number].dropped.Store(true)
		}
	}
	return d.reset()
}

// open starts on a file, a part or a member.
func (d *decoder) open(in format.Input) (err error) {
	d.flaws = flaws{}
	if d.format == nil {
		if d.format, err = d.kind.New(d.config.Options); err != nil {
			return stop{refusal{err}}
		}
	}
	if len(d.config.Options.Schema.ExcludeColumns) > 0 {
		in.Excludes = d.matches.Excludes
	}
	if d.reader, err = d.format.Open(in); err != nil {
		return err
	}
	if d.constants = d.constants[:0]; !d.peek {
		d.constants = d.job.constants(d.constants, d.unit.file, d.member)
	}
	if err := d.plan.StartFile(fit.File{URL: spelling.Path(d.unit.file.URL), Constants: d.constants, Line: d.reader.Line}); err != nil {
		return stop{refusal{err}}
	}
	if declarer, ok := d.reader.(format.Declarer); ok {
		if err := d.checkHeader(); err != nil {
			d.reader.Close()
			return err
		}
		d.plan.Declare(declarer.Declared())
		// A typed file says at once if it needs another schema.
		d.unit.pending = d.unit.pending || d.declaresAll() && d.wouldGrow()
	}
	return nil
}

func (d *decoder) wouldGrow() bool {
	return !d.peek && !d.plan.Shape().Empty() && d.grows(d.plan.Shape())
}

// readInTurn waits until the reader's memory fits beside that of the other decoders' readers.
func (d *decoder) readInTurn(ctx, uploads context.Context) error {
	sizer, ok := d.reader.(format.Sizer)
	// Whoever has the turn for large records must not wait: a reader that has the room may be waiting for the turn.
	if !ok || d.unit.pending || d.loan.hasTurn {
		return d.readRows(ctx, uploads)
	}
	need := min(sizer.Footprint(), d.budget.readerBytes)
	if err := d.readerRoom.Acquire(ctx, need); err != nil {
		return stop{err}
	}
	defer d.readerRoom.Release(need)
	// Only a decoder's own share may be kept for its next file.
	if need > d.budget.readerBytes/int64(d.budget.decoders) {
		d.format = nil
	}
	return d.readRows(ctx, uploads)
}

func (d *decoder) readRows(ctx, uploads context.Context) error {
	u := d.unit
	filler, _ := d.reader.(format.Filler)
	if d.peek {
		filler = nil
	}
	room := d.budget.holdBytes
	// Holding rows pushes them out of the cache, so it is left undone where they would hardly all fit.
	if u.part != nil || d.writer == nil || u.size() > int64(room) {
		room = d.budget.pageBytes
	}
	for !(u.pending && d.declaresAll()) && (u.file.rowLimit < 0 || u.rows+u.corruptRows < u.file.rowLimit) {
		rows := d.batch.Rows
		if filler == nil || d.plan.Fill(filler) == 0 {
			if err := d.readRecord(uploads); err == io.EOF {
				break
			} else if err != nil {
				return err
			}
		}
		rows = d.batch.Rows - rows
		u.rows += int64(rows)
		if err := d.checkRequired(rows); err != nil {
			return err
		}
		if d.batch.Rows-d.first >= maxHeldRows || d.batch.Bytes() >= room {
			if err := cmp.Or(ctx.Err(), d.spill()); err != nil {
				return stop{err}
			}
			room = d.budget.pageBytes
		}
	}
	return nil
}

// maxHeldRows bounds a batch whose rows take no bytes.
const maxHeldRows = 1 << 22

// spill lets go of a large file's rows before its end is known. If it then fails, job.settle undoes that.
func (d *decoder) spill() error {
	d.unit.pending = d.unit.pending || d.wouldGrow()
	d.keepRows(!d.unit.pending)
	d.first = 0
	return d.flush()
}

// keepRows settles whether the unit's rows stay in the batch.
func (d *decoder) keepRows(keep bool) {
	if !keep || !d.unit.file.wanted {
		d.batch.Truncate(d.first)
	} else if d.batch.Rows > d.first {
		d.sources = append(d.sources, d.unit.file.number)
	}
}

func (d *decoder) flush() (err error) {
	if d.writer != nil {
		// The sink has rows of many files, so a panic there must not pass for the fault of the one in hand.
		err = d.guard("writing rows", func() error { return d.writer.Add(d.batch, d.sources...) })
	} else if d.rows != nil {
		d.batch.Seal()
		d.rows.AppendBatch(d.batch)
	}
	d.batch.Truncate(0)
	d.sources = d.sources[:0]
	return err
}

func (d *decoder) finish() error {
	if err := d.flush(); err != nil || d.writer == nil {
		return err
	}
	return d.writer.Rest()
}

// conclude sums up what was opened, once it is read to its end.
func (d *decoder) conclude() {
	u := d.unit
	u.rescuedRows = d.plan.RowsInRate()
	for _, f := range d.plan.Findings() {
		if f.Reason == rescue.NewColumn {
			if t, ok := d.policy.TypeOf(f.Seen); ok {
				f.Type = t.String()
			}
		}
		f.Seen = nil
		u.findings = append(u.findings, f)
	}
	u.pending = u.pending || d.wouldGrow()
	if shape := d.plan.Shape(); !shape.Empty() && (u.pending || d.peek || d.keepShapes) {
		u.shape = shape
	}
}
