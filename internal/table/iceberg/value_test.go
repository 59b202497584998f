package iceberg

import (
	"fmt"
	"math/big"
	"testing"

	ice "github.com/apache/iceberg-go"
)

func TestAValueIsSpelledAsItWasParsed(t *testing.T) {
	for kind, texts := range map[ice.Type][]string{
		ice.DateType{}:           {"2024-02-29", "1969-12-31", "12000-02-29", "-0044-03-15"},
		ice.TimestampTzType{}:    {"1969-12-31T23:59:59.999999Z", "10000-01-01T00:00:00.000000Z"},
		ice.DecimalTypeOf(38, 2): {"0.00", "-999999999999999999999999999999999999.99"},
		ice.Float32Type{}:        {"0.1", "-0", "NaN", "-Inf"},
		ice.BinaryType{}:         {"", "AP8="},
	} {
		for _, text := range texts {
			value, err := parseValue(kind, text)
			if err != nil {
				t.Errorf("%s %s: %v", kind, text, err)
			} else if got := spellValue(kind, value.Any()); got != text {
				t.Errorf("%s %s comes back as %s", kind, text, got)
			}
		}
	}
	if got := spellValue(ice.DecimalTypeOf(9, 2), big.NewRat(-5, 2)); got != "-2.50" {
		t.Errorf("a decimal that iceberg-go gives as a fraction is spelled %s", got)
	}
}

func TestADecimalFillsItsFieldInAManifest(t *testing.T) {
	for _, c := range []struct {
		precision  int
		text, want string
	}{
		{2, "99", "63 <nil>"},
		{3, "-1", "ffff <nil>"},
		{9, "128", "00000080 <nil>"},
		{19, "-129", "ffffffffffffffff7f <nil>"},
		{2, "-1000", " -1000 does not fit decimal(2, 0)"},
	} {
		kind := ice.DecimalTypeOf(c.precision, 0)
		value, _ := parseValue(kind, c.text)
		stored, err := avroValue(kind, value)
		content, _ := stored.([]byte)
		if got := fmt.Sprintf("%x %v", content, err); got != c.want {
			t.Errorf("%s %s: got %s, want %s", kind, c.text, got, c.want)
		}
	}
}
