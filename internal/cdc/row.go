package cdc

import (
	"time"

	"github.com/silt/silt/internal/rows/value"
)

// change is what a tool says of a row, beside its values.
type change struct {
	op, sequence []byte
	// at is zero if the tool gives no time.
	at       time.Time
	fullLoad bool
}

func (c change) phase() []byte {
	if c.fullLoad {
		return digits[:1]
	}
	return digits[1:]
}

var (
	digits = []byte("01")

	opName, sequenceName, changedAtName, phaseName = []byte(opColumn), []byte(sequenceColumn), []byte(changedAtColumn), []byte(phaseColumn)
)

// row builds one flat record at a time, in memory that it reuses.
type row struct {
	value.Builder
	hasPhase bool
	// scratch is for spelling a value, before Keep copies it.
	scratch []byte
}

func (r *row) start() {
	r.Reset()
	r.Open(nil, value.Object)
}

// addSpelled adds a scalar whose text was appended to scratch[:0].
func (r *row) addSpelled(name []byte, kind value.Kind, text []byte) {
	r.scratch = text
	r.Add(name, kind, r.Keep(text))
}

// finish adds the columns of Silt's own. They come last, so that a source's field of the same name is rescued.
func (r *row) finish(c change) value.Value {
	r.Add(opName, value.String, c.op)
	r.Add(sequenceName, value.String, c.sequence)
	if c.at.IsZero() {
		r.Add(changedAtName, value.Null, nil)
	} else {
		r.addSpelled(changedAtName, value.Timestamp, c.at.UTC().AppendFormat(r.scratch[:0], time.RFC3339Nano))
	}
	if r.hasPhase {
		r.Add(phaseName, value.Integer, c.phase())
	}
	r.Close(0, nil)
	return r.Value()
}
