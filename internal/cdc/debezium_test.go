package cdc

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
)

const events = "orders+0+0000000000.json"

func envelope(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"orders","lsn":5},"op":%q}`+"\n", before, after, op)
}

func TestDebeziumEvents(t *testing.T) {
	created, one := envelope("c", "null", `{"id":1}`), []string{`{"id":1,"_op":"c"}`}
	other := strings.Replace(created, "postgresql", "oracle", 1)
	for _, e := range []example{
		{name: "bare", content: created, rows: one},
		{name: "in a payload", content: `{"schema":null,"payload":` + created + "}", rows: one},
		{name: "a delete", content: envelope("d", `{"id":1,"n":0}`, "null"), rows: []string{`{"id":1,"n":null,"_op":"d"}`}},
		{name: "tombstones", content: "null\n" + created + `{"schema":null,"payload":null}` + "\nnull", rows: one},
		{name: "a tombstone in an array", content: "[" + created + ",null]", rows: one},
		{name: "a message", content: envelope("m", "null", "null")},
		{name: "an update", content: envelope("u", `{"id":1,"n":1}`, `{"id":1,"n":2}`), rows: []string{`{"id":1,"n":2,"_op":"u"}`}},
		{name: "an update of the key", content: envelope("u", `{"ID":1}`, `{"ID":2}`), rows: []string{`{"ID":1,"_op":"d"}`, `{"ID":2,"_op":"u"}`}},
		{name: "another database, with an order", content: other, flags: options.Settings{"sequence-by": "_changed_at"}, rows: one},

		{name: "another database", content: other, says: "its order is unknown: name the columns that give it, such as --sequence-by _changed_at"},
		{name: "a truncate", content: created + envelope("t", "null", "null"), rows: one, says: "refused: the record is a truncate"},
		{name: "a flattened record", content: `{"id":"secret","__op":"c"}`, says: "refused: the record is not one of Debezium's change events"},
		{name: "an empty record", content: `{}`, says: "refused: the record is not one of"},
		{name: "a delete with no key", content: envelope("d", "null", "null"), says: "refused: the record is a delete with no row in before"},
		{name: "a document as text", content: envelope("c", "null", `"secret"`), says: "refused: the record has no row in after"},
		{name: "another schema", content: `{"schema":"secret","payload":` + created + "}", says: "refused: the record's schema is not"},
		{name: "two tables", content: created + strings.Replace(created, "orders", "lines", 1), rows: append(one, one...), says: "notice: the file has events of more than one table"},
		{name: "one variant", flags: options.Settings{"single-variant-column": "v"}, says: "does not go with --single-variant-column"},
	} {
		e.file = events
		e.check(t, options.Debezium)
	}
}

func TestThePlaceholderIsNeverData(t *testing.T) {
	perByte := func(spell func(b int64) string) string {
		var items []string
		for _, b := range []byte(placeholder) {
			items = append(items, spell(int64(b)))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	encoded := func(n int64) string { return `"` + base64.StdEncoding.EncodeToString(big.NewInt(n).Bytes()) + `"` }
	for name, spelled := range map[string]string{
		"text":              `"__debezium_unavailable_value"`,
		"base64":            `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`,
		"hex":               `"5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"`,
		"texts":             `["__debezium_unavailable_value"]`,
		"UUIDs":             `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
		"hstore as JSON":    `"{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}"`,
		"hstore as a map":   `{"__debezium_unavailable_value":"__debezium_unavailable_value"}`,
		"integers":          perByte(func(b int64) string { return fmt.Sprint(b) }),
		"doubles":           perByte(func(b int64) string { return fmt.Sprint(b, ".0") }),
		"decimals":          perByte(func(b int64) string { return encoded(b * 100) }),
		"unscaled decimals": perByte(func(b int64) string { return `{"scale":0,"value":` + encoded(b) + "}" }),
	} {
		row := `{"id":1,"big":` + spelled + "}"
		for _, e := range []example{
			{name: "refused", content: envelope("u", "null", row), says: "refused: the column big has Debezium's placeholder"},
			{name: "not taken from a filler", content: envelope("u", `{"id":1,"big":""}`, row), says: "REPLICA IDENTITY FULL"},
			{name: "taken from before", content: envelope("u", `{"id":1,"big":"kept"}`, row), rows: []string{`{"id":1,"big":"kept","_op":"u"}`}},
			{name: "in a delete", content: envelope("d", row, "null"), rows: []string{`{"id":1,"big":null,"_op":"d"}`}},
			{name: "excluded", flags: options.Settings{"exclude-columns": "big"}, content: envelope("u", "null", row), rows: []string{`{"id":1,"big":null,"_op":"u"}`}},
		} {
			e.name, e.file = name+" "+e.name, events
			e.check(t, options.Debezium)
		}
	}
	const data = `{"id":1,"a":[95,95],"b":[],"c":"about __debezium_unavailable_value"`
	example{name: "values that are only like it", file: events, content: envelope("c", "null", data+"}"), rows: []string{data + `,"_op":"c"}`}}.check(t, options.Debezium)
}

func TestEventsAreOrderedByTheirDatabasesLog(t *testing.T) {
	for connector, sources := range map[string][][2]string{
		"postgresql": {
			{"r", `"lsn":500,"sequence":"[null,\"500\"]"`},
			{"u", `"lsn":90,"sequence":"[null,\"90\"]"`}, // Its transaction was open across the snapshot.
			{"u", `"lsn":700`},
			{"r", `"lsn":null,"sequence":"[\"900\",\"900\"]","snapshot":"incremental"`},
			{"u", `"lsn":800,"sequence":"[\"900\",\"800\"]"`}, // So was this one's, across the second.
			{"d", `"lsn":850,"sequence":"[\"900\",\"850\"]"`},
			{"c", `"lsn":10000,"sequence":"[null,\"10000\"]"`}, // The connector has lost its offsets.
		},
		"mysql": {
			{"r", `"file":"","pos":0,"row":0`},
			{"r", `"file":"mysql-bin.999999","pos":154,"row":0`},
			{"u", `"file":"mysql-bin.999999","pos":154,"row":0`},
			{"u", `"file":"mysql-bin.999999","pos":154,"row":10`},
			{"u", `"file":"mysql-bin.999999","pos":1000,"row":0`},
			{"d", `"file":"mysql-bin.1000000","pos":4,"row":0`},
		},
		"sqlserver": {
			{"r", `"commit_lsn":"00000025:000004c0:001a","change_lsn":null`},
			{"u", `"commit_lsn":"00000025:00000a00:0003","change_lsn":"00000024:00000001:0002","event_serial_no":1`},
			{"u", `"commit_lsn":"00000025:00000a00:0003","change_lsn":"00000024:00000001:0002","event_serial_no":2`},
			{"u", `"commit_lsn":"00000025:00000a00:0003","change_lsn":"00000024:00000001:000a","event_serial_no":1`},
			{"d", `"commit_lsn":"0000002a:00000001:0001","change_lsn":"00000023:00000001:0001","event_serial_no":1`},
		},
	} {
		t.Run(connector, func(t *testing.T) {
			var sequences []string
			for _, s := range sources {
				record := fmt.Sprintf(`{"op":%q,"before":{"id":1},"after":{"id":1},"source":{"connector":%q,%s}}`, s[0], connector, s[1])
				sequences = append(sequences, fieldOf(t, parse(t, options.Settings{"cdc": "debezium"}), events, record, sequenceColumn))
			}
			checkAscending(t, sequences)
		})
	}
}

// The test with a real PostgreSQL has the usual types. These are the edges, and those of other settings and databases.
func TestASchemaGivesValuesTheirTypes(t *testing.T) {
	named := func(name string) string { return `"type":"int64","name":"` + name + `"` }
	decimal := func(parameters string) string {
		return `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{` + parameters + "}"
	}
	for _, c := range []struct{ connect, given, column, want string }{
		{decimal(`"scale":"2","connect.decimal.precision":"10"`), `"+w=="`, "DECIMAL(10,2)", `-0.05`},
		{decimal(`"scale":"2"`), `12.5`, "DECIMAL(38,2)", `12.5`},
		{decimal(`"scale":"-2","connect.decimal.precision":"3"`), `"AIA="`, "DECIMAL(5,0)", `12800`},
		{decimal(`"scale":"0","connect.decimal.precision":"65"`), `"AQAAAAAAAAAA"`, "STRING", `18446744073709551616`},
		{decimal(`"scale":"2"`), `"not base64"`, "DECIMAL(38,2)", `"not base64"`},
		{named("org.apache.kafka.connect.data.Date"), `-1`, "DATE", `"1969-12-31"`},
		{named("io.debezium.time.IsoDate"), `"2026-03-04Z"`, "DATE", `"2026-03-04"`},
		{named("io.debezium.time.Timestamp"), `-1`, "TIMESTAMP", `"1969-12-31T23:59:59.999"`},
		{named("io.debezium.time.NanoTimestamp"), `1000000100`, "TIMESTAMP", `"1970-01-01T00:00:01.0000001"`},
		{named("io.debezium.time.MicroTimestamp"), `9223372036854775807`, "TIMESTAMP", `9223372036854775807`},
		{named("io.debezium.time.Date"), `2146033979`, "DATE", `2146033979`},
		{named("io.debezium.time.MicroTime"), `-3020399000000`, "STRING", `"-838:59:59"`},
		{named("io.debezium.time.Time"), `null`, "STRING", `null`},
		{`"type":"array","items":{` + named("io.debezium.time.Date") + "}", `[0,null]`, "ARRAY<DATE>", `["1970-01-01",null]`},
		{`"type":"map","keys":{"type":"string"},"values":{"type":"int16"}`, `{"a":1}`, "MAP<STRING, SMALLINT>", `{"a":1}`},
		{`"type":"struct","fields":[{"field":"on",` + named("io.debezium.time.Date") + "}]", `{"on":1}`, "STRUCT<on: DATE>", `{"on":"1970-01-02"}`},
	} {
		record := fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"v",%s}]}]},"payload":%s}`,
			c.connect, envelope("c", "null", `{"v":`+c.given+"}"))
		var column, got string
		said := read(t, parse(t, options.Settings{"cdc": "debezium"}), events, record, func(row value.Value) {
			v := member(row, "v")
			column, got = v[0].Typed.Column.String(), string(v.AppendJSON(nil))
		})
		if column != c.column || got != c.want || said != "" {
			t.Errorf("%s as %s: got %s %s, want %s %s. %s", c.given, c.connect, column, got, c.column, c.want, said)
		}
	}
}

// Only JSON gives an object a spelling of its own.
func TestAKeyThatChangesInsideAnAvroRecordIsNoticed(t *testing.T) {
	rowOf := func(number string) value.Value {
		var b value.Builder
		row := b.Open(nil, value.Object)
		account := b.Open([]byte("account"), value.Object)
		b.Add([]byte("number"), value.Integer, []byte(number))
		b.Close(account, nil)
		b.Close(row, nil)
		return b.Value()
	}
	d := &debezium{keys: keyInputs(parse(t, options.Settings{"cdc": "debezium", "column": "id=account.number"}))}
	for after, want := range map[string]bool{"1": false, "2": true} {
		if got := d.keyChanged(&event{before: rowOf("1"), after: rowOf(after)}); got != want {
			t.Errorf("from 1 to %s: changed is %t", after, got)
		}
	}
}
