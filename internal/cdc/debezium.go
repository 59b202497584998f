package cdc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

const (
	notAnEvent = "the record is not one of Debezium's change events, with op, source, before and after. " +
		"If ExtractNewRecordState has flattened it, give --sequence-by and --delete-when in place of --cdc"
	truncate = "the record is a truncate (op t), which Silt can't apply, so the table still has rows that the database has lost: " +
		"load only the events after it, into a new table"
	mixedTables = "the file has events of more than one table, and all went into this one; unless those are shards or partitions of one table, " +
		"give each topic a folder of its own"
)

var deleteOp = []byte("d")

// debezium is the format of Debezium's change events, and the reader of its current file.
type debezium struct {
	source
	row     row
	own     schema.Type
	keys    []key
	matches *fit.Matches
	schemas connectSchemas
	// sequence is the memory for a change's.
	sequence []byte

	// Of the file in hand:
	notice func(string)
	// table is the source table of the last event.
	table []byte
	// moved is an update whose old key has been given out as a delete, and whose new row is still to come.
	moved *event
}

// event is one record's envelope. It lasts as long as the record.
type event struct {
	change
	record, before, after value.Value
	// fields is nil if the record does not carry its schema.
	fields *connectType
}

// typedDebezium is debezium over a format whose files declare their types.
type typedDebezium struct {
	*debezium
	declared schema.Type
}

func newDebezium(kind formats.Kind, o options.Options) (_ format.Format, err error) {
	d := &debezium{row: row{hasPhase: hasPhase(o)}, own: Columns(o), keys: keyInputs(o)}
	if d.matches, err = fit.NewMatches(o.Schema); err != nil {
		return nil, err
	}
	d.format, err = kind.New(o)
	return d, err
}

func (d *debezium) Open(in format.Input) (_ format.Reader, err error) {
	if d.Reader, err = d.format.Open(in); err != nil {
		return nil, err
	}
	d.notice, d.table, d.moved = in.Notice, d.table[:0], nil
	declarer, isTyped := d.Reader.(format.Declarer)
	if !isTyped {
		return d, nil
	}
	envelope := declarer.Declared()
	after := envelope.Index("after")
	if after < 0 || envelope.Index("op") < 0 {
		d.Close()
		return nil, misread{errors.New(notAnEvent)}
	}
	return typedDebezium{d, schema.StructOf(slices.Concat(envelope.Fields[after].Type.Fields, d.own.Fields)...)}, nil
}

// Declared implements format.Declarer.
func (t typedDebezium) Declared() schema.Type { return t.declared }

func (d *debezium) Next() (value.Value, error) {
	if e := d.moved; e != nil {
		d.moved = nil
		return d.flatten(e, e.after, e.change), nil
	}
	for {
		record, err := d.Reader.Next()
		if corrupt, is := errors.AsType[*format.Corrupt](err); is && string(corrupt.Text) == "null" {
			continue // A tombstone, which is there for Kafka to forget the key of the delete before it.
		} else if err != nil {
			return nil, err
		}
		payload, connectSchema := record, value.Value(nil)
		if wrapped := member(record, "payload"); wrapped != nil && member(record, "op") == nil {
			payload, connectSchema = wrapped, member(record, "schema")
		}
		if changesNoRow(payload) {
			continue
		}
		e := event{record: record}
		if reason := d.open(&e, payload, connectSchema); reason != "" {
			return nil, refuse(record, reason)
		}
		return d.firstRow(&e)
	}
}

// changesNoRow reports a tombstone, or a message that an application has written to the database's log (op m).
func changesNoRow(payload value.Value) bool {
	allNull := !payload.Empty() && !slices.ContainsFunc(payload[1:], func(n value.Node) bool { return n.Kind != value.Null })
	return payload.Kind() == value.Null || allNull && member(payload, "op") != nil || string(text(payload, "op")) == "m"
}

// open fills in an event, or returns why the record is refused.
func (d *debezium) open(e *event, payload, connectSchema value.Value) (reason string) {
	source := member(payload, "source")
	e.op, e.before, e.after = text(payload, "op"), object(payload, "before"), object(payload, "after")
	switch op := string(e.op); {
	case op == "t":
		return truncate
	case source == nil || op != "c" && op != "u" && op != "d" && op != "r":
		return notAnEvent
	case op == "d" && e.before == nil:
		return "the record is a delete with no row in before, so its key is unknown: give the table a primary key or a replica identity"
	case op != "d" && e.after == nil:
		return "the record has no row in after"
	}
	var err error
	if e.fields, err = d.schemas.rowType(connectSchema); err != nil {
		return "the record's schema is not one of Kafka Connect's"
	}
	e.fullLoad, e.at = string(e.op) == "r", sourceTime(source)
	var known bool
	if d.sequence, known = appendSequence(d.sequence[:0], source, e.fullLoad); !known && !d.row.hasPhase {
		return "the record's source has no place in the log of PostgreSQL, MySQL, MariaDB or SQL Server, so its order is unknown: " +
			"name the columns that give it, such as --sequence-by " + changedAtColumn
	}
	e.sequence = d.sequence
	d.noteTable(text(source, "table"))
	return ""
}

func (d *debezium) noteTable(table []byte) {
	if len(d.table) > 0 && !bytes.Equal(table, d.table) && d.notice != nil {
		d.notice(mixedTables)
	}
	d.table = append(d.table[:0], table...)
}

func sourceTime(source value.Value) time.Time {
	if micros, _ := number(source, "ts_us"); micros > 0 {
		return time.UnixMicro(int64(micros))
	} else if millis, _ := number(source, "ts_ms"); millis > 0 {
		return time.UnixMilli(int64(millis))
	}
	return time.Time{}
}

// firstRow returns an event's row. An update of --keys has two, which Debezium sends itself only where those are the primary key.
func (d *debezium) firstRow(e *event) (value.Value, error) {
	if bytes.Equal(e.op, deleteOp) {
		return d.flatten(e, e.before, e.change), nil
	}
	for field := range e.after.Items() {
		if isPlaceholder(field) && unchanged(e.before, field.Name()) == nil && !d.matches.Excludes(string(field.Name())) {
			return nil, refuse(e.record, fmt.Sprintf("the column %s has Debezium's placeholder for a large value that has not changed (%s), and the record lacks the value. "+
				"Give the database's table REPLICA IDENTITY FULL and signal an incremental snapshot, or leave the column out with --exclude-columns", field.Name(), placeholder))
		}
	}
	if !d.keyChanged(e) {
		return d.flatten(e, e.after, e.change), nil
	}
	deletion := e.change
	d.moved, deletion.op = new(*e), deleteOp
	return d.flatten(e, e.before, deletion), nil
}

func (d *debezium) keyChanged(e *event) bool {
	if e.before == nil {
		return false
	}
	for old := range e.before.Items() {
		now := e.after.Member(old.Name())
		if now == nil || old.Kind() == value.Null || sameValue(old, now) || isPlaceholder(now) {
			continue
		}
		if d.isKey(old.Name()) {
			return true
		}
	}
	return false
}

// sameValue looks inside an object or an array, which has no text of its own in Avro or Parquet.
func sameValue(a, b value.Value) bool {
	return bytes.Equal(a.Text(), b.Text()) && (len(a.Text()) > 0 || slices.EqualFunc(a[1:], b[1:], func(x, y value.Node) bool {
		return x.Size == y.Size && bytes.Equal(x.Name, y.Name) && bytes.Equal(x.Text, y.Text)
	}))
}

func (d *debezium) isKey(field []byte) bool {
	return slices.ContainsFunc(d.keys, func(k key) bool { return k.goesBy(string(field)) })
}

// flatten makes a row of an event's before or after.
func (d *debezium) flatten(e *event, fields value.Value, c change) value.Value {
	d.row.start()
	for field := range fields.Items() {
		name := field.Name()
		if isPlaceholder(field) {
			// Where before lacks the value too, the row is a delete or the column is excluded.
			if field = unchanged(e.before, name); field == nil {
				field = null
			}
		} else if bytes.Equal(c.op, deleteOp) && isFiller(field) && !d.isKey(name) {
			field = null // Otherwise --where or --sequence-by would judge the delete by it.
		}
		at, t := d.row.Len(), e.fields.field(name)
		if t.add(&d.row, name, field); t != nil && t.typed.Column != nil {
			d.row.Declare(at, &t.typed)
		}
	}
	return d.row.finish(c)
}
