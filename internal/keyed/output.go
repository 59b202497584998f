package keyed

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/packed"
	"github.com/silt/silt/schema"
)

// output gathers rows for a sink. Rows in key order can't be shared among sinks, so to use
// a second core, one column batch is encoded while the next is gathered.
type output struct {
	rows, spare *column.Batch
	sink        *datafile.Sink
	encoding    errgroup.Group
	// unpacked counts the bytes that add has put in rows.
	unpacked int
}

func newOutput(t schema.Type, sink *datafile.Sink) *output {
	return &output{rows: column.NewBatch(t, nil), spare: column.NewBatch(t, nil), sink: sink}
}

// add takes a packed row.
func (o *output) add(row []byte) error {
	const flushBytes = 512 << 10
	packed.Unpack(o.rows, row)
	if o.unpacked += len(row); o.unpacked < flushBytes {
		return nil
	}
	return o.flush()
}

// flush starts the encoding of the rows so far. Its error is that of the last ones.
func (o *output) flush() error {
	if err := o.encoding.Wait(); err != nil {
		return err
	}
	full := o.rows
	o.encoding.Go(func() error { return o.sink.Add(full) })
	o.rows, o.spare, o.unpacked = o.spare, full, 0
	o.rows.Truncate(0)
	return nil
}

// finish returns once the sink has every row.
func (o *output) finish() error { return cmp.Or(o.flush(), o.encoding.Wait()) }

// stop returns once the sink is out of use, as it must be before its writer is aborted.
func (o *output) stop() { _ = o.encoding.Wait() }
