package parquet_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/testkit/columntest"
)

// bare writes integers under an Arrow schema that says what they are, as Arrow's Rust writer does for types that Parquet lacks.
const bare = `
import base64
def bare(values, stored, meant):
    with pq.ParquetWriter(path, pa.schema([('c', stored)]), store_schema=False) as w:
        w.write_table(pa.table({'c': pa.array(values, stored)}))
        w.add_key_value_metadata({'ARROW:schema': base64.b64encode(pa.schema([('c', meant)]).serialize())})
def spark(values, stored, **keys):
    table = pa.table({'c': pa.array(values, stored)}).replace_schema_metadata({'org.apache.spark.' + k: v for k, v in keys.items()})
    pq.write_table(table, path, use_deprecated_int96_timestamps='legacyINT96' in keys)
`

const nestedDurations = `write({'c': pa.array([{'n': 1, 'l': [90], 'm': [('k', 90)], 'e': 'x'}], pa.struct([('n', pa.int64()),
    ('l', pa.large_list(pa.duration('ms'))), ('m', pa.map_(pa.string(), pa.duration('s'))), ('e', pa.dictionary(pa.int8(), pa.string()))]))})`

func TestWhatOnlyTheFooterSays(t *testing.T) {
	const seconds, day = "DECIMAL(28,9)", "-171655"
	reader := newFormat(t, nil)
	for _, c := range []struct{ code, declared, value string }{
		{`write({'c': pa.array([90], pa.duration('s'))})`, seconds, `90.000000000`},
		{`write({'c': pa.array([90], pa.duration('ms'))})`, seconds, `0.090000000`},
		{`write({'c': pa.array([90], pa.int64())})`, "BIGINT", `90`},
		{`write({'c': pa.array([-90], pa.duration('ns'))})`, seconds, `-0.000000090`},
		{`write({'c': pa.array([-2**63], pa.duration('s'))})`, seconds, `-9223372036854775808.000000000`},
		{`import polars; polars.DataFrame({'c': [datetime.timedelta(seconds=90)]}).write_parquet(path)`, seconds, `90.000000000`},
		{nestedDurations, "STRUCT<n: BIGINT, l: ARRAY<" + seconds + ">, m: MAP<STRING, " + seconds + ">, e: STRING>",
			`{"n":1,"l":[0.090000000],"m":{"k":90.000000000},"e":"x"}`},
		{`duck().sql("select interval '14 months 3 days 90.5 seconds' c").to_parquet(path)`, "STRING", `"P14M3DT90.500S"`},
		{`bare([86401], pa.int64(), pa.timestamp('s', 'UTC'))`, "TIMESTAMP", `"1970-01-02T00:00:01Z"`},
		{`bare([86401], pa.int64(), pa.timestamp('s'))`, "TIMESTAMP", `"1970-01-02T00:00:01"`},
		{`bare([-86400000], pa.int64(), pa.date64())`, "DATE", `"1969-12-31"`},
		{`bare([3723], pa.int32(), pa.time32('s'))`, "STRING", `"01:02:03"`},
		{`spark([` + day + `], pa.date32(), version='3.5.1', legacyDateTime='')`, "DATE", `"1500-01-01"`},
		{`spark([` + day + `], pa.date32(), version='3.5.1')`, "DATE", `"1500-01-10"`},
		{`spark([` + day + `*86400000], pa.timestamp('ms', 'UTC'), version='2.4.8')`, "TIMESTAMP", `"1500-01-01T00:00:00Z"`},
		{`spark([` + day + `*86400000], pa.timestamp('ms', 'UTC'), version='3.5.1', legacyINT96='', timeZone='Europe/Paris')`, "TIMESTAMP", `"1500-01-01T00:50:39Z"`},
	} {
		in := inputOf(byPython(t, nil, bare+c.code))
		r, err := reader.Open(in)
		if err != nil {
			t.Fatal(err)
		}
		declared := r.(format.Declarer).Declared().Fields[0].Type.String()
		rows, err := records(reader, in)
		if err != nil || declared != c.declared || !slices.Equal(rows, []string{`{"c":` + c.value + `}`}) {
			t.Errorf("%s: got %s %s, %v", c.code, declared, rows, err)
		}
	}
}

func TestATablesOwnFilesKeepTheirIntegers(t *testing.T) {
	data, reader := byPython(t, nil, nestedDurations), parquetin.NewReader(smallLimits)
	if err := reader.Open(bytes.NewReader(data), int64(len(data))); err != nil || strings.Contains(reader.Type().String(), "DECIMAL") {
		t.Errorf("got %s, %v", reader.Type(), err)
	}
}

// A rewrite drops the footer's mark, so it must not keep the days that the mark explained.
func TestATablesOwnFilesLeaveSparksOldCalendar(t *testing.T) {
	data := byPython(t, nil, bare+`spark([-171655], pa.date32(), version='3.5.1', legacyDateTime='')`)
	reader := parquetin.NewReader(smallLimits)
	if err := errors.Join(reader.Open(bytes.NewReader(data), int64(len(data))), reader.Read()); err != nil {
		t.Fatal(err)
	}
	if rows := columntest.JSON(reader.Batch()); !slices.Equal(rows, []string{`{"c":"1500-01-01"}`}) {
		t.Errorf("got %s", rows)
	}
}

func TestADamagedArrowSchemaDoesNoHarm(t *testing.T) {
	data, random, reader := byPython(t, nil, nestedDurations), rand.New(rand.NewPCG(8, 8)), parquetin.NewReader(smallLimits)
	reader.Source = &parquetin.Source{}
	encoded := regexp.MustCompile(`/////[A-Za-z0-9+/=]{100,}`).Find(data)
	whole, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(whole) == 0 {
		t.Fatalf("the file has no Arrow schema: %v", err)
	}
	for range 5000 {
		damaged := slices.Clone(whole)
		for range 1 + random.IntN(4) {
			damaged[random.IntN(len(damaged))] = []byte{0, 0xff, byte(random.IntN(32))}[random.IntN(3)]
		}
		base64.StdEncoding.Encode(encoded, damaged)
		_ = survive(t, reader, data)
	}
}
