package formats

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/testkit/formattest"
)

func TestRecordsOfVeryManyValues(t *testing.T) {
	for name, c := range map[string]struct{ start, item, end string }{
		"json": {`{"a":[`, `"x",`, `"x"]}`},
		"xml":  {"<r>", "<a>x</a>", "<a>x</a></r>"},
	} {
		kind, err := Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		f := formattest.New(t, kind.New, map[string]string{"row-tag": "r", "max-record-bytes": "8MiB"})
		tooLong := formattest.File(c.start + strings.Repeat(c.item, 9<<20/len(c.item)) + c.end)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := formattest.Read(t, f, tooLong)
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(got.Err, input.ErrTooLong) || taken > 80<<20 {
			t.Errorf("%s: error %v after allocating %d MiB", name, got.Err, taken>>20)
		}
		const many = 2 * input.TrialNodes
		got = formattest.Read(t, f, formattest.File(c.start+strings.Repeat(c.item, many)+c.end))
		if len(got.Records) != 1 || got.Records[0] != `{"a":[`+strings.Repeat(`"x",`, many)+`"x"]}` {
			t.Errorf("%s: a record within the limit gave %.80q, error %v", name, got.Records, got.Err)
		}
	}
}
