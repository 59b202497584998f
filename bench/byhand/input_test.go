package byhand

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// rows is the number of records in every input.
const rows = 20_000

const (
	eventColumns = "event_id STRING, ts TIMESTAMP, user_id BIGINT, event_type STRING, url STRING, referrer STRING, " +
		"country STRING, device STRING, status BIGINT, duration_ms BIGINT, amount DOUBLE, is_bot BOOLEAN"
	tripColumns = "trip_id BIGINT, vendor STRING, pickup_at TIMESTAMP, dropoff_at TIMESTAMP, passengers BIGINT, distance_km DOUBLE, " +
		"pickup_zone STRING, dropoff_zone STRING, payment STRING, fare DOUBLE, tip DOUBLE, shared BOOLEAN, note STRING"
)

// event is a record of corpus.Events. A struct is a library's best case: a loader learns its columns only as it runs.
type event struct {
	ID       string    `json:"event_id" avro:"event_id"`
	Time     time.Time `json:"ts" avro:"ts"`
	User     int64     `json:"user_id" avro:"user_id"`
	Type     string    `json:"event_type" avro:"event_type"`
	URL      string    `json:"url" avro:"url"`
	Referrer *string   `json:"referrer" avro:"referrer"`
	Country  string    `json:"country" avro:"country"`
	Device   string    `json:"device" avro:"device"`
	Status   int64     `json:"status" avro:"status"`
	Duration int64     `json:"duration_ms" avro:"duration_ms"`
	Amount   *float64  `json:"amount" avro:"amount"`
	Bot      bool      `json:"is_bot" avro:"is_bot"`
}

// side times one contender, which returns how many things it has handled.
func side(b *testing.B, name string, want int, run func() int) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if got := run(); got != want {
				b.Fatalf("counted %d, want %d", got, want)
			}
		}
	})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// count calls next until it returns io.EOF.
func count(next func() error) int {
	for n := 0; ; n++ {
		err := next()
		if err == io.EOF {
			return n
		}
		check(err)
	}
}

// generate returns one file of a shape.
func generate(b *testing.B, shape corpus.Shape) []byte {
	dir := must(shape.Sized("input", 1, rows).Ensure(b.TempDir()))
	return must(os.ReadFile(filepath.Join(dir, "part-00000"+shape.Ext)))
}

func events(b *testing.B) []event {
	all, decoder := make([]event, rows), json.NewDecoder(bytes.NewReader(generate(b, corpus.Events)))
	for i := range all {
		check(decoder.Decode(&all[i]))
	}
	return all
}

func newBatch(columns string, flags map[string]string) *column.Batch {
	return column.NewBatch(must(schema.ParseDDL(columns)), must(column.NewRules(must(options.Parse(flags)).Schema)))
}
