package cdc

import (
	"testing"

	"github.com/silt/silt/internal/options"
)

const fullLoad, changes = "LOAD0000000A.csv", "20260304-050607123.csv"

func TestDMSFilesWithAHeader(t *testing.T) {
	ann := []string{`{"id":"1","name":"Ann","_op":"I"}`}
	for _, e := range []example{
		{name: "a full load", file: fullLoad, content: "id,name\n1,Ann\n", rows: ann},
		{name: "a full load with Op", file: fullLoad, content: "Op,id,name\nI,1,Ann\n", rows: ann},
		{name: "changes", file: changes, content: "Op,id,name\nU,1,NULL\nD,1,\n", rows: []string{`{"id":"1","name":null,"_op":"U"}`, `{"id":"1","name":null,"_op":"D"}`}},
		{name: "another null", file: changes, flags: options.Settings{"null-value": "~"}, content: "Op,id,name\nU,1,NULL\n", rows: []string{`{"id":"1","name":"NULL","_op":"U"}`}},
		{name: "a column op in a full load", file: fullLoad, content: "op,id\nD,1\n", rows: []string{`{"op":"D","id":"1","_op":"I"}`}},
		{name: "a column op in changes", file: changes, content: "Op,op,id\nU,D,1\n", rows: []string{`{"op":"D","id":"1","_op":"U"}`}},
		{name: "a renamed key", file: fullLoad, flags: options.Settings{"rename": "No=id"}, content: "NO,2026\n1,2\n", rows: []string{`{"NO":"1","2026":"2","_op":"I"}`}},
		{name: "only a header", file: changes, content: "Op,id,name\n"},
		{name: "only a line break", file: changes, content: "\n", says: "blank rows"},

		{name: "an unknown Op", file: changes, content: "Op,id\nsecret,1\n,2\n", says: "refused: the row's Op is none of I, U and D"},
		{name: "a delete in a full load", file: fullLoad, content: "Op,id\nD,1\n", says: "refused: the row's Op is not I"},
		{name: "a short row", file: changes, content: "Op,id,name\nI,1,Ann\nU,1", rows: ann, says: "refused: the row has fewer cells"},
		{name: "a long row", file: changes, content: "Op,name,id\nU,secret,2,1\n", says: "refused: the row has more cells"},
		{name: "changes without Op", file: changes, content: "id,name\n1,Ann\n", says: "failed: the file has changes, and no column Op"},
		{name: "changes without a header", file: changes, content: "I,secret\nU,secret\n", says: "failed: the first row is data, and not a header. DMS writes a header only with AddColumnName"},
		{name: "a full load without a header", file: fullLoad, content: "1,secret\n2,b\n", says: "failed: the first row is data"},
		{name: "a full load of words without a header", file: fullLoad, content: "secret,Peru\nFR,France\n", says: "failed: the first row does not name the key id"},
		{name: "a capture that starts as the key does", file: fullLoad, flags: options.Settings{"path-pattern": "{idx}/*"}, content: "secret,Peru\nFR,France\n", says: "failed: the first row does not name the key id"},
		{name: "a captured key", file: fullLoad, flags: options.Settings{"path-pattern": "{ID}/*"}, content: "name\nAnn\n", rows: []string{`{"name":"Ann","_op":"I"}`}},
		{name: "another name", file: "changes.csv", content: "Op,id\nU,1\n", says: "failed: the file's name is neither"},
		{name: "a name with no such day", file: "20261304-050607123.csv", content: "Op,id\nU,1\n", says: "failed: the file's name is neither"},
		{name: "whole transactions", file: "CDC_TXN-20260304050607.csv", flags: options.Settings{"sequence-by": "ts"}, says: "PreserveTransactions"},
		{name: "JSON", file: "LOAD1.json", says: "options: --cdc dms reads"},
	} {
		e.check(t, options.DMS)
	}
}

func TestDMSFilesWithoutAHeader(t *testing.T) {
	ann := []string{`{"id":"1","name":"Ann","_op":"I"}`}
	for _, e := range []example{
		{name: "a full load", file: fullLoad, content: "1,Ann\n", rows: ann},
		{name: "a full load with Op", file: fullLoad, content: "I,1,Ann\n", rows: ann},
		{name: "changes", file: changes, content: "I,1,Ann\nD,1,\n", rows: append(ann, `{"id":"1","name":null,"_op":"D"}`)},
		{name: "a header after all", file: fullLoad, content: "ID,Name\n1,Ann\n", rows: ann},
		{name: "a key that is I", file: fullLoad, content: "I,In\nO,Out\n", rows: []string{`{"id":"I","name":"In","_op":"I"}`, `{"id":"O","name":"Out","_op":"I"}`}},

		{name: "Op, and a column too few", file: fullLoad, content: "I,1\n", rows: []string{`{"id":"I","name":"1","_op":"I"}`}, says: "failed: every row starts with I"},
		{name: "no Op, and a column too many", file: fullLoad, content: "1,Ann,secret\n", says: "refused: the row's Op is not I"},
		{name: "an added column", file: changes, content: "U,1,Ann,secret\n", says: "failed: the rows have 4 cells"},
		{name: "a dropped column", file: changes, content: "U,secret\n", says: "failed: the rows have 2 cells"},
		{name: "no schema", file: changes, flags: options.Settings{"header": "false"}, says: "options: --cdc dms with --header=false needs --schema"},
		{name: "Op in the schema", file: changes, flags: options.Settings{"header": "false", "schema": "Op STRING, id INT"}, says: "leave it out of --schema"},
	} {
		if e.flags == nil {
			e.flags = options.Settings{"header": "false", "schema": "id STRING, name STRING, _changed_at TIMESTAMP"}
		}
		e.check(t, options.DMS)
	}
}

func TestDMSFilesAreOrderedByTheirNamesAlone(t *testing.T) {
	o := parse(t, options.Settings{"cdc": "dms"})
	var sequences []string
	for _, name := range []string{"LOAD00000001.csv", "31/01/2026/20260131-235959999.csv", "01/02/2026/20260201-0000000001.csv", "20260201-000000001.csv"} {
		sequences = append(sequences, fieldOf(t, o, name, "Op,id\nI,1\n", sequenceColumn))
	}
	checkAscending(t, sequences)
}

func TestDMSChangesHaveTheirCommitsTimeOrTheirFiles(t *testing.T) {
	o := parse(t, options.Settings{"cdc": "dms"})
	const timed = "Op,ts,id\nI,2026-03-04 05:00:00.250000,1\n"
	for _, c := range [][3]string{{changes, timed, "2026-03-04T05:00:00.25Z"}, {changes, "Op,id\nI,1\n", "2026-03-04T05:06:07.123Z"}, {fullLoad, timed, ""}} {
		if got := fieldOf(t, o, c[0], c[1], changedAtColumn); got != c[2] {
			t.Errorf("%s with %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOnlyDMSsNamesAreFullLoads(t *testing.T) {
	for name, want := range map[string]bool{"LOAD0000000A.csv": true, "load_00000001.csv.gz": true, "loaded.csv": false, "load_errors.csv.bz2": false} {
		if c, err := dmsChangeOf("s3://b/orders/"+name, false); c.fullLoad != want || (err == nil) != want {
			t.Errorf("%s: a full load is %v, with %v", name, c.fullLoad, err)
		}
	}
}
