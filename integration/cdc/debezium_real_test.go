//go:build jvm

package cdc

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

// database is a PostgreSQL that has been through all the changes, with Debezium's records of them.
type database struct {
	*standin.Postgres
	records map[string][]record
}

func (db database) run(t *testing.T, statements string) string {
	t.Helper()
	out, err := db.SQL(t.Context(), statements)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (db database) runFile(t *testing.T, name string) {
	t.Helper()
	statements, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	db.run(t, string(statements))
}

func (db database) rows(t *testing.T, query string) []oracle.Row {
	t.Helper()
	return rowsOf(t, db.run(t, "SELECT json_agg(r) FROM ("+query+") r"))
}

func capture(t *testing.T) database {
	t.Helper()
	db := database{Postgres: standin.Start(t, standin.StartPostgres)}
	db.runFile(t, "before.sql")
	e := startEngine(t, db.Postgres)
	e.await(t, `"snapshot":"last"`)
	db.runFile(t, "changes.sql")
	e.await(t, `"snapshot":"incremental"`)
	db.run(t, "UPDATE orders SET customer = 'after both snapshots' WHERE id = 1; DELETE FROM orders WHERE id = 2; INSERT INTO signals VALUES ('the end', 'log', '{}')")
	e.await(t, "the end")
	db.records = e.records
	return db
}

// loadShuffled cuts records into files whose names say nothing of their order, with some twice, and loads those in three runs.
func loadShuffled(t *testing.T, records []string, flags ...string) (table string) {
	t.Helper()
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random, landing := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	files := slices.Collect(slices.Chunk(records, 1+len(records)/30))
	files = append(files, files[:len(files)/2]...)
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	table = filepath.Join(t.TempDir(), "table")
	for arrivals := range slices.Chunk(files, 1+len(files)/3) {
		for _, lines := range arrivals {
			write(t, filepath.Join(landing, fmt.Sprintf("%x.json", random.Uint64())), strings.Join(lines, "\n")+"\n")
		}
		if result := harness.Silt(append([]string{"load", landing, table, "--cdc", "debezium"}, flags...)...).OK(t); strings.Contains(result.Stderr, "warning") {
			t.Error(result.Stderr)
		}
	}
	return table
}

func (db database) lines(table string, typed bool) (lines []string) {
	for _, r := range db.records[table] {
		if lines = append(lines, r.bare); typed {
			lines[len(lines)-1] = r.typed
		}
	}
	return lines
}

// utc spells a timestamp as the oracle does.
func utc(column string) string {
	return fmt.Sprintf(`replace(to_char(%s, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '.000000', '') AS %[1]s`, column)
}

func TestRealDebeziumEventsGiveTheDatabasesTables(t *testing.T) {
	db := capture(t)
	orders := "SELECT id, customer, weight, paid, day, token, encode(label, 'hex') AS label, sizes, state, due, " + utc("placed") + ", " + utc("shipped")

	t.Run("with schemas", func(t *testing.T) {
		table := loadShuffled(t, db.lines("orders", true), "--keys", "id")
		checkRows(t, table, db.rows(t, orders+", total::text, rate::numeric(38, 18)::text, opens FROM orders"))
		checkSays(t, typesOf(t, table), "id integer, customer string, total decimal(10,2), rate decimal(38,18), weight double, paid boolean, day date, opens string, "+
			"placed timestamp, shipped timestamp, token string, label binary, sizes array<integer>, state string", "due date", "_changed_at timestamp")
		checkRows(t, loadShuffled(t, db.lines("lines", true), "--keys", "order_id,line"), db.rows(t, "SELECT * FROM lines"))
	})

	t.Run("without schemas", func(t *testing.T) {
		table := loadShuffled(t, db.lines("orders", false), "--keys", "id", "--exclude-columns", "total,rate",
			"--schema-hints", "id INT, weight DOUBLE, paid BOOLEAN, shipped TIMESTAMP, label BINARY, sizes ARRAY<INT>",
			"--column-format", "day=epoch-days", "--column-format", "due=epoch-days", "--column-format", "placed=epoch-micros")
		checkRows(t, table, db.rows(t, orders+", (extract(epoch FROM opens) * 1000000)::bigint::text AS opens FROM orders"))
		checkRows(t, loadShuffled(t, db.lines("lines", false), "--keys", "order_id,line"), db.rows(t, "SELECT order_id::text, line::text, quantity::text FROM lines"))
	})

	t.Run("a transaction that is open across the snapshot", func(t *testing.T) {
		lines := db.lines("orders", false)
		lines = lines[:1+slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "across the snapshot") })]
		var snapshot, change struct{ Source struct{ LSN int64 } }
		if json.Unmarshal([]byte(lines[0]), &snapshot) != nil || json.Unmarshal([]byte(lines[len(lines)-1]), &change) != nil || change.Source.LSN >= snapshot.Source.LSN {
			t.Fatalf("the change's LSN is %d, and not below the snapshot's %d", change.Source.LSN, snapshot.Source.LSN)
		}
		rows := oracle.Delta(loadShuffled(t, lines, "--keys", "id")).Rows(t, oracle.Filter{Column: "id", Op: "=", Value: "20"})
		if len(rows) != 1 || rows[0]["customer"] != "across the snapshot" {
			t.Errorf("got %v", rows)
		}
	})

	t.Run("large values", func(t *testing.T) {
		checkRows(t, loadShuffled(t, db.lines("full_notes", true), "--keys", "id"),
			db.rows(t, "SELECT id, version, body, encode(scan, 'hex') AS scan, counts, words, tokens FROM full_notes"))
		// Each large column is refused in turn, until all are excluded.
		var excluded []string
		for _, column := range []string{"body", "scan", "counts", "words", "tokens"} {
			for _, typed := range []bool{true, false} {
				checkSays(t, refusalOf(t, db.lines("notes", typed), "--exclude-columns", strings.Join(excluded, ",")), "the column "+column+" has Debezium's placeholder")
			}
			excluded = append(excluded, column)
		}
		checkRows(t, loadShuffled(t, db.lines("notes", true), "--keys", "id", "--exclude-columns", strings.Join(excluded, ",")), db.rows(t, "SELECT id, version FROM notes"))
	})

	t.Run("a truncate", func(t *testing.T) {
		for _, typed := range []bool{true, false} {
			checkSays(t, refusalOf(t, db.lines("carts", typed)), "line 2: the record is a truncate")
		}
	})
}

// refusalOf loads one file, which must fail, and returns what is said of it.
func refusalOf(t *testing.T, records []string, flags ...string) string {
	t.Helper()
	landing := t.TempDir()
	write(t, filepath.Join(landing, "events.json"), strings.Join(records, "\n"))
	return harness.Silt(append([]string{"load", landing, t.TempDir(), "--cdc", "debezium", "--keys", "id"}, flags...)...).Run(t).Expect(t, 4).Stdout
}
