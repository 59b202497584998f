package partition

import (
	"strings"
	"testing"

	"github.com/silt/silt/schema"
)

func TestParseTakesEachSpelling(t *testing.T) {
	for text, want := range map[string]Term{
		"id":                 {Column: "id"},
		" `a``b(c)` ":        {Column: "a`b(c)"},
		"identity(żółw)":     {Column: "żółw"},
		"year(ts)":           {Year, 0, "ts"},
		"MONTHS( ts )":       {Month, 0, "ts"},
		"date(ts)":           {Day, 0, "ts"},
		"hours (`the ts`)":   {Hour, 0, "the ts"},
		" day(ts) ":          {Day, 0, "ts"},
		"bucket(16, id)":     {Bucket, 16, "id"},
		"bucket(id,16)":      {Bucket, 16, "id"},
		"bucket(16, 2024)":   {Bucket, 16, "2024"},
		"bucket(`2024`, 16)": {Bucket, 16, "2024"},
		"truncate(`a,b`, 4)": {Truncate, 4, "a,b"},
		"truncate(4, `a,b`)": {Truncate, 4, "a,b"},
		"void(id)":           {Void, 0, "id"},
	} {
		got, err := Parse(text)
		if err != nil || got != want {
			t.Errorf("%q: got %+v and %v, want %+v", text, got, err, want)
		}
		if again, err := Parse(want.String()); err != nil || again != want {
			t.Errorf("%+v is spelled %s, which reads as %+v and %v", want, want, again, err)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"week(ts)":               "the transforms are",
		"day()":                  "names no column",
		"bucket(16)":             "names no column",
		"bucket(id)":             "needs a number above 0",
		"bucket(0, id)":          "needs a number above 0",
		"truncate(id, -1)":       "needs a number above 0",
		"bucket(2147483648, id)": "needs a number above 0",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestATransformTakesOnlyItsTypes(t *testing.T) {
	kinds := []schema.Kind{schema.Boolean, schema.Integer, schema.Double, schema.String, schema.Binary, schema.Date, schema.Timestamp}
	for transform, want := range map[Transform]string{
		Identity: "BOOLEAN INT DOUBLE STRING BINARY DATE TIMESTAMP",
		Year:     "- - - - - INT INT",
		Day:      "- - - - - DATE DATE",
		Hour:     "- - - - - - INT",
		Bucket:   "- INT - INT INT INT INT",
		Truncate: "- INT - STRING BINARY - -",
	} {
		var results []string
		for _, kind := range kinds {
			if result, err := (Term{transform, 4, "c"}).Result(schema.Of(kind)); err != nil {
				results = append(results, "-")
			} else {
				results = append(results, result.String())
			}
		}
		if got := strings.Join(results, " "); got != want {
			t.Errorf("%q gives %s, want %s", transform, got, want)
		}
	}
}
