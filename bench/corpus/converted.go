package corpus

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

var (
	// XML is Events as encoding/xml writes them, indented.
	XML = Shape{Name: "xml", Ext: ".xml", RowTag: "event", Files: 30, RowsPerFile: 28_000, record: event, convert: eventsAsXML}
	// Avro is Events in Snappy blocks.
	Avro = Shape{Name: "avro", Ext: ".avro", Files: 60, RowsPerFile: 28_000, record: event, convert: eventsAsAvro}
)

type typedEvent struct {
	ID       string    `avro:"event_id"    json:"event_id"    xml:"event_id,attr"`
	Time     time.Time `avro:"ts"          json:"ts"          xml:"ts"`
	User     int64     `avro:"user_id"     json:"user_id"     xml:"user_id"`
	Type     string    `avro:"event_type"  json:"event_type"  xml:"event_type"`
	URL      string    `avro:"url"         json:"url"         xml:"url"`
	Referrer *string   `avro:"referrer"    json:"referrer"    xml:"referrer"`
	Country  string    `avro:"country"     json:"country"     xml:"country"`
	Device   string    `avro:"device"      json:"device"      xml:"device"`
	Status   int32     `avro:"status"      json:"status"      xml:"status"`
	Duration int32     `avro:"duration_ms" json:"duration_ms" xml:"duration_ms"`
	Amount   *float64  `avro:"amount"      json:"amount"      xml:"amount"`
	IsBot    bool      `avro:"is_bot"      json:"is_bot"      xml:"is_bot"`
}

const eventSchema = `{"type": "record", "name": "event", "fields": [
	{"name": "event_id", "type": "string"}, {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-micros"}},
	{"name": "user_id", "type": "long"}, {"name": "event_type", "type": "string"}, {"name": "url", "type": "string"},
	{"name": "referrer", "type": ["null", "string"]}, {"name": "country", "type": "string"}, {"name": "device", "type": "string"},
	{"name": "status", "type": "int"}, {"name": "duration_ms", "type": "int"}, {"name": "amount", "type": ["null", "double"]},
	{"name": "is_bot", "type": "boolean"}]}`

func parseEvents(text []byte) (events []typedEvent, err error) {
	for line := range bytes.Lines(text) {
		var e typedEvent
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func eventsAsXML(w io.Writer, text []byte) error {
	events, err := parseEvents(text)
	if err != nil {
		return err
	}
	out := xml.NewEncoder(w)
	out.Indent("", "  ")
	return out.Encode(struct {
		XMLName xml.Name     `xml:"events"`
		Events  []typedEvent `xml:"event"`
	}{Events: events})
}

func eventsAsAvro(w io.Writer, text []byte) error {
	events, err := parseEvents(text)
	if err != nil {
		return err
	}
	return writeAvro(w, eventSchema, events)
}

func writeAvro[Row any](w io.Writer, schema string, rows []Row) error {
	parsed, err := avro.Parse(schema)
	if err != nil {
		return err
	}
	out, err := ocf.NewWriter(w, parsed, ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		return err
	}
	for _, row := range rows {
		err = errors.Join(err, out.Encode(row))
	}
	return errors.Join(err, out.Close())
}
