package column_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

func variantBatch() (*column.Batch, *column.Node) {
	b := column.NewBatch(schema.StructOf(schema.Field{Name: "v", Type: schema.Of(schema.Variant)}), &column.Rules{})
	return b, b.Root.Children[0]
}

func parsed(t testing.TB, text string) value.Value {
	v, err := new(json.Parser).Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func firstVariant(b *column.Batch) value.Value { return b.Cursor().Record(new(value.Builder), 0)[1:] }

func TestAVariantKeepsTheTypesThatASourceDeclares(t *testing.T) {
	for _, c := range []struct {
		kind  value.Kind
		typed *value.Typed
		text  string
		// header is the encoding's first byte: four times a primitive's number, or for short text four times its length and one.
		header byte
		back   string
	}{
		{value.Number, nil, "1.50", 8 << 2, "1.50"},
		{value.Number, value.Double.Typed(), "1.5", 7 << 2, "1.5"},
		{value.Number, value.Float.Typed(), "0.1", 14 << 2, "0.1"},
		{value.Number, nil, "-Infinity", 7 << 2, `"-Infinity"`},
		{value.Integer, value.Decimal.Typed(), "-7", 8 << 2, "-7"},
		{value.Integer, nil, "-300", 4 << 2, "-300"},
		{value.Integer, nil, "-12345678901234567890", 10 << 2, "-12345678901234567890"},
		{value.Date, nil, "1969-12-31", 11 << 2, `"1969-12-31"`},
		{value.Timestamp, nil, "2026-03-04T05:06:07.8Z", 12 << 2, `"2026-03-04T05:06:07.8Z"`},
		{value.Timestamp, nil, "2026-03-04T05:06:07", 13 << 2, `"2026-03-04T05:06:07"`},
		{value.Binary, nil, "\x00\xff", 15 << 2, `"AP8="`},
		{value.String, value.UUID.Typed(), "f24ac1bc-9799-41b7-b853-149eaea90f06", 20 << 2, `"f24ac1bc-9799-41b7-b853-149eaea90f06"`},
		{value.String, nil, "12", 2<<2 | 1, `"12"`},
		{value.Text, nil, " 12", 3 << 2, "12"},
		{value.Text, nil, "TRUE", 1 << 2, "true"},
		{value.Text, nil, "2026-03-04", 11 << 2, `"2026-03-04"`},
		{value.Text, nil, "2026-03-04 05:06:07+01:00", 12 << 2, `"2026-03-04T04:06:07Z"`},
		{value.Text, nil, "007", 3<<2 | 1, `"007"`},
		{value.Text, nil, "NaN", 3<<2 | 1, `"NaN"`},
		{value.Text, nil, "1.0000000000000000001e5", 23<<2 | 1, `"1.0000000000000000001e5"`},
	} {
		b, n := variantBatch()
		fit := new(column.VariantEncoder).Append(n, &column.Rules{}, value.Value{{Kind: c.kind, Text: []byte(c.text), Typed: c.typed, Size: 1}}, 0)
		if header, back := n.Leaves[1].At(0)[0], firstVariant(b).AppendJSON(nil); fit != column.VariantExact || header != c.header || string(back) != c.back {
			t.Errorf("%q: fit %d, header %d, read back as %s", c.text, fit, header, back)
		}
	}
}

func TestAVariantTellsWhatItLoses(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	long := strings.Repeat("x", 16<<20)
	var encoder column.VariantEncoder
	for _, c := range []struct {
		text string
		fit  column.VariantFit
		back string
	}{
		{`[{"a":1,"b":2,"a":{"a":3,"a":4}}]`, column.VariantRepeatedKey, `[{"a":{"a":4},"b":2}]`},
		{`{"n":1.0000000000000000001e0}`, column.VariantRounded, `{"n":1.0}`},
		{nest(1001), column.VariantTooLarge, ""},
		{nest(1000), column.VariantExact, nest(1000)},
		{`"` + long[4:] + `"`, column.VariantTooLarge, ""},
		{`"` + long[5:] + `"`, column.VariantExact, `"` + long[5:] + `"`},
		{`{"` + long + `":1}`, column.VariantTooLarge, ""},
		{`{"b":1,"a":2}`, column.VariantExact, `{"a":2,"b":1}`},
	} {
		b, n := variantBatch()
		fit, back := encoder.Append(n, &column.Rules{}, parsed(t, c.text), 0), ""
		if b.Bytes() > 0 {
			back = string(firstVariant(b).AppendJSON(nil))
		}
		if fit != c.fit || back != c.back {
			t.Errorf("%.40s: fit %d, read back as %.40s", c.text, fit, back)
		}
	}
}

func stored(metadata, encoded []byte) *column.Batch {
	b, n := variantBatch()
	n.Leaves[0].AppendStored(metadata, 0)
	n.Leaves[1].AppendStored(encoded, 0)
	return b
}

func TestDamagedVariantsAreFound(t *testing.T) {
	const noKeys, oneKey = "010000", "0101000161"
	for name, c := range map[string][2]string{
		"no metadata": {"", "00"}, "version 2": {"020000", "00"}, "four billion keys": {"c1ffffffff", "00"}, "a key that is not UTF-8": {"01010001ff", "00"},
		"no value": {noKeys, ""}, "a new type": {noKeys, "54"}, "a long string": {noKeys, "40ffffffff"}, "text that is not UTF-8": {noKeys, "05ff"},
		"four billion elements": {noKeys, "13ffffffff"}, "39 places": {noKeys, "202701000000"}, "a missing key": {oneKey, "020101000100"},
		"an offset past the end": {noKeys, "0301050100"},
		// Both elements of each array are the next array, so 61 bytes would be 4,096 nulls.
		"shared elements": {noKeys, "0302000038" + "0302000033" + "030200002e" + "0302000029" + "0302000024" + "030200001f" + "030200001a" + "0302000015" + "0302000010" + "030200000b" + "0302000006" + "0302000001" + "00"},
	} {
		metadata, _ := hex.DecodeString(c[0])
		encoded, _ := hex.DecodeString(c[1])
		if stored(metadata, encoded).Root.CheckVariants(1<<20) == nil {
			t.Errorf("%s passed", name)
		}
	}
	b, n := variantBatch()
	new(column.VariantEncoder).Append(n, nil, parsed(t, `[{"abc":1},{"abc":2}]`), 0)
	if b.Root.CheckVariants(6) != nil || !errors.Is(b.Root.CheckVariants(5), column.ErrVariantTooLong) {
		t.Error("keys are not counted at each use")
	}
}

// FuzzVariant holds that whatever passes the check is read, in memory bounded by its size, and can be stored again.
// The first storing sorts keys and drops nanoseconds, and a second changes nothing.
func FuzzVariant(f *testing.F) {
	for _, text := range []string{`{"a":[1,300,70000,5000000000,null,true],"b":{"a":"x"}}`, `[1.5,1e3,12345678901.5,1234567890123456789012.5]`, `"` + strings.Repeat("é", 40) + `"`} {
		_, n := variantBatch()
		new(column.VariantEncoder).Append(n, nil, parsed(f, text), 0)
		f.Add(n.Leaves[0].At(0), n.Leaves[1].At(0))
	}
	f.Fuzz(func(t *testing.T, metadata, encoded []byte) {
		b := stored(metadata, encoded)
		if b.Root.CheckVariants(1<<20) != nil {
			return
		}
		v := firstVariant(b)
		if len(v) > len(encoded) {
			t.Fatalf("%d values from %d bytes", len(v), len(encoded))
		}
		again, n := variantBatch()
		if fit := new(column.VariantEncoder).Append(n, nil, v, 0); fit == column.VariantTooLarge {
			t.Fatal("it can't be stored again")
		}
		if err := again.Root.CheckVariants(1 << 20); err != nil {
			t.Fatal(err)
		}
		third, n := variantBatch()
		new(column.VariantEncoder).Append(n, nil, firstVariant(again), 0)
		if a, b := firstVariant(again).AppendJSON(nil), firstVariant(third).AppendJSON(nil); !bytes.Equal(a, b) {
			t.Fatalf("%s became %s", a, b)
		}
	})
}

func BenchmarkVariantEncoder(b *testing.B) {
	const event = `{"event_id":"f24ac1bc-9799-41b7-b853-149eaea90f06","ts":"2026-03-01T00:00:01.403Z","user_id":683129967,"event_type":"scroll",` +
		`"url":"https://shop.example.com/garden/garden-4196","referrer":null,"country":"US","device":"ios","status":200,"duration_ms":324,"amount":12.5,"is_bot":false}`
	batch, n := variantBatch()
	v, encoder := parsed(b, event), new(column.VariantEncoder)
	b.SetBytes(int64(len(event)))
	for b.Loop() {
		batch.Truncate(0)
		encoder.Append(n, nil, v, 0)
	}
}
