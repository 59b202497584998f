package json

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/formattest"
)

// Wherever a record is cut, the records after it on its line load, and nothing inside it passes for one.
func TestARecordCutAnywhereOnALine(t *testing.T) {
	const record = `{"id":7,"at":"12:30, {noon}","user":{"id":1},"tags":[{"id":2},{"id":3}],"ok":true}`
	good := strings.ReplaceAll(record, "7", "8")
	for _, limit := range []string{"64m", "400"} {
		f := formattest.New(t, New, map[string]string{"max-record-bytes": limit})
		for cut := 1; cut < len(record); cut++ {
			got := formattest.Read(t, f, formattest.File(good+record[:cut]+strings.Repeat(good, 9)))
			if want := slices.Concat([]string{good, "corrupt: " + strings.TrimSpace(record[:cut])}, slices.Repeat([]string{good}, 9)); !slices.Equal(got.Records, want) {
				t.Errorf("cut at %d: got %q, error %v", cut, got.Records, got.Err)
			}
			got = formattest.Read(t, f, formattest.File(record[:cut]+"\n"+good))
			if want := []string{"corrupt: " + strings.TrimSpace(record[:cut]), good}; !slices.Equal(got.Records, want) {
				t.Errorf("cut at %d, on a line of its own: got %q, error %v", cut, got.Records, got.Err)
			}
		}
	}
}

// Searching the rest of the line from each of these would take hours.
func TestALineOfBrokenRecordsIsNotRescanned(t *testing.T) {
	const count = 100_000
	for _, file := range []string{strings.Repeat(`{"n":x}`, count), "[" + strings.Repeat(`{"n":x},`, count) + "]", strings.Repeat(`{"n":"x`+a, count/2)} {
		if got := formattest.Read(t, formattest.New(t, New, nil), formattest.File(file)); got.Err != nil || len(got.Records) != count {
			t.Errorf("%.20s…: %d records, error %v", file, len(got.Records), got.Err)
		}
	}
}

func TestWhatStandsBetweenRecords(t *testing.T) {
	both := []string{a, b}
	formattest.Run(t, New, []formattest.Case{
		{Name: "a byte order mark", File: a + "\n\uFEFF" + b, Records: both},
		{Name: "NULs", File: a + "\n" + strings.Repeat("\x00", 500) + b + "\x00\x00", Flags: map[string]string{"max-record-bytes": "20"}, Records: both},
		{Name: "record separators and Ctrl-Z", File: "\x1e" + a + "\n\x1e" + b + "\n\x1a", Records: both},
		{Name: "only NULs", File: strings.Repeat("\x00", 50), Says: "NUL bytes and no record"},
		{Name: "endless NULs", File: strings.Repeat("\x00", 500) + a, Flags: map[string]string{"max-record-bytes": "100"}, Says: "NUL bytes and no record"},
		{Name: "two broken ones", File: `{"n":x}{"n":y}` + b, Records: []string{`corrupt: {"n":x}`, `corrupt: {"n":y}`, b}},
		{Name: "a lost start", File: `1,"m":{"n":5}}` + a + b, Records: []string{`corrupt: 1,"m":{"n":5}}`, a, b}},
		{Name: "a cut item of an array", File: `[{"n":"cu,` + a + "," + b + "]", Records: []string{`corrupt: {"n":"cu`, a, b}},
	})
}

func TestEnvelopes(t *testing.T) {
	keep := func(names string) map[string]string {
		return map[string]string{"records-path": "in.Records", "keep-envelope": names, "max-record-bytes": "200"}
	}
	const file = `{"owner":"x","in":{"Records":[` + a + `],"page":{"k":1}},"more":0}{"in":{"Records":` + b + `},"owner":"y"}`
	formattest.Run(t, New, []formattest.Case{
		{Name: "before and after", File: file, Flags: keep("owner,PAGE"), Records: []string{`{"owner":"x","page":{"k":1},"n":1}`, `{"owner":"y","n":2}`}},
		{Name: "not kept", File: file, Flags: keep(""), Records: []string{a, b}, Says: "--keep-envelope owner,page,more"},
		{Name: "mistyped", File: file, Flags: keep("onwer"), Records: []string{a, b}, Says: "onwer, which is not among"},
		{Name: "large, with the field first", File: `{"owner":1,"in":{"Records":[` + strings.Repeat(a+",", 99) + a + `]}}`, Flags: keep("owner"),
			Records: slices.Repeat([]string{`{"owner":1,"n":1}`}, 100)},
		{Name: "large, with the field last", File: `{"in":{"Records":[` + strings.Repeat(a+",", 99) + a + `]},"owner":1}`, Flags: keep("owner"), Says: "--max-record-bytes"},
		{Name: "unasked", File: `{"Records":[` + a + `]}`, Records: []string{`{"Records":[` + a + `]}`}, Says: "--records-path Records"},
		{Name: "unasked, by another name", File: `{"orders":[` + a + "," + b + `]}`, Records: []string{`{"orders":[` + a + "," + b + `]}`}, Says: "--records-path orders"},
		{Name: "a record with lines", File: `{"lines":[` + a + "," + b + `],"id":1}`, Records: []string{`{"lines":[` + a + "," + b + `],"id":1}`}},
	})
}
