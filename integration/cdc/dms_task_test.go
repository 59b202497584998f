package cdc

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/silt/silt/internal/testkit/oracle"
)

// dmsFile is a file as DMS's manual describes it.
type dmsFile struct {
	// Path has no extension.
	Path    string       `json:"path"`
	Columns []string     `json:"columns"`
	Rows    []oracle.Row `json:"rows"`
}

// dmsTask makes up the history of a source table, and the files that DMS would write of it.
type dmsTask struct {
	name string
	keys []string
	// The settings IncludeOpForFullLoad, TimestampColumnName, and DatePartitionEnabled with the day first.
	opInFullLoad, timestamps, dateFolders bool

	random  *rand.Rand
	columns []string
	clock   time.Time
	// rows is the source table, by key.
	rows  map[string]oracle.Row
	files []dmsFile
}

// newDMSTask has other settings for each number.
func newDMSTask(number int, random *rand.Rand) *dmsTask {
	d := &dmsTask{
		name: fmt.Sprintf("%s/t%02d", []string{"shop", "hr"}[number/15], number), keys: [][]string{{"id"}, {"code"}, {"id", "line"}}[number%3],
		opInFullLoad: number&1 != 0, timestamps: number&2 != 0, dateFolders: number&4 != 0,
		random: random, columns: []string{"id", "line", "code", "amount", "note"}, rows: map[string]oracle.Row{},
		clock: time.Date(2026, time.January, 31, 23, 57, 0, 0, time.UTC),
	}
	d.fullLoad()
	for file := range 6 {
		if file == 3 && number&8 != 0 {
			d.columns = append(d.columns, "added")
			for _, row := range d.rows {
				row["added"] = nil
			}
		}
		d.changes()
	}
	return d
}

func (d *dmsTask) newRow() (key string, row oracle.Row) {
	texts := []any{nil, "plain", `a "quoted", comma`, "two\nlines", "D", "Zoë"}
	row = oracle.Row{"id": d.random.IntN(12), "line": d.random.IntN(2), "code": fmt.Sprintf("c%d", d.random.IntN(12)), "amount": d.random.IntN(1000) - 500}
	for _, name := range d.columns[len(row):] {
		row[name] = texts[d.random.IntN(len(texts))]
	}
	for _, name := range d.keys {
		key += fmt.Sprint(row[name], "/")
	}
	return key, row
}

func (d *dmsTask) add(path string, hasOp bool, at time.Time, rows []oracle.Row) {
	f := dmsFile{Path: d.name + "/" + path, Columns: slices.Clone(d.columns), Rows: rows}
	if d.timestamps {
		f.Columns = slices.Insert(f.Columns, 0, "_committed")
	}
	if hasOp {
		f.Columns = slices.Insert(f.Columns, 0, "Op")
	}
	for _, row := range rows {
		row["_committed"] = at.Format("2006-01-02 15:04:05.000000")
	}
	d.files = append(d.files, f)
}

func withOp(op string, row oracle.Row) oracle.Row {
	row = maps.Clone(row)
	row["Op"] = op
	return row
}

func (d *dmsTask) fullLoad() {
	for _, name := range []string{"LOAD00000009", "LOAD0000000A"} {
		var rows []oracle.Row
		for len(rows) < 4 {
			if key, row := d.newRow(); d.rows[key] == nil {
				d.rows[key], rows = row, append(rows, withOp("I", row))
			}
		}
		// A full load's rows have the time of their copying, which can be after changes that they lack.
		d.add(name, d.opInFullLoad, d.clock.Add(time.Hour), rows)
	}
}

// changes writes one transaction, so that all its rows have one time.
func (d *dmsTask) changes() {
	var rows []oracle.Row
	for range 10 {
		key, row := d.newRow()
		switch {
		case d.rows[key] == nil:
			d.rows[key], rows = row, append(rows, withOp("I", row))
		case d.random.IntN(3) > 0:
			d.rows[key], rows = row, append(rows, withOp("U", row))
		default:
			deleted := oracle.Row{"Op": "D"}
			for _, name := range d.keys {
				deleted[name] = row[name]
			}
			rows = append(rows, deleted)
			delete(d.rows, key)
		}
	}
	d.clock = d.clock.Add(time.Minute + 7*time.Millisecond)
	name := fmt.Sprintf("%s%03d", d.clock.Format("20060102-150405"), d.clock.Nanosecond()/1e6)
	if d.dateFolders {
		name = d.clock.Format("02/01/2006/") + name
	}
	d.add(name, true, d.clock, rows)
}
