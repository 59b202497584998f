package column

import (
	"testing"

	"github.com/silt/silt/internal/options"
)

func TestColumnFormats(t *testing.T) {
	for pattern, cases := range map[string]string{
		"epoch-days": `20516 → 2026-03-04; |-1| → 1969-12-31; "0" → 1970-01-01; 20516.0 → 2026-03-04; 20516.5 → misfit; 20260304 → misfit
			"2026-03-04" → 2026-03-04; |x| → misfit`,
		"epoch-seconds":        `|1772600767.5| → 2026-03-04T05:06:07.5Z; 1772600767000 → misfit`,
		"EPOCH-MILLIS":         `1772600767123 → 2026-03-04T05:06:07.123Z; |04/03/2026| → misfit`,
		"epoch-micros":         `1772600767123456 → 2026-03-04T05:06:07.123456Z`,
		"epoch-nanos":          `1772600767123456000 → 2026-03-04T05:06:07.123456Z`,
		"MM/dd/yyyy":           `|03/04/2026| → 2026-03-04; |25/04/2026| → misfit; 86400 → misfit`,
		"yyyy-dd-MM":           `|2026-04-03| → 2026-03-04`,
		"yyyyMMdd":             `20260304 → 2026-03-04`,
		"dd.MM.yyyy[ HH:mm]":   `|04.03.2026| → 2026-03-03T15:00:00Z; |04.03.2026 09:00| → 2026-03-04T00:00:00Z`,
		"yyyy-dd-MM HH:mm:ssX": `|2026-04-03 05:06:07Z| → 2026-03-04T05:06:07Z`,
	} {
		formats, path := []options.ColumnFormat{{Column: "Lines.Sent On", Pattern: pattern}}, []string{"lines", "element", "sent_on"}
		rules := mustRules(t, options.Schema{ColumnFormats: formats, DateFormat: "dd/MM/yyyy", TimestampFormat: "epoch-nanos", TimeZone: "Asia/Tokyo"})
		typ, named := FormattedType(formats, path)
		if !named || rules.For(path[:1]) != rules || !FormatsInside(formats, path[:1]) || FormatsInside(formats, []string{"line"}) {
			t.Fatalf("%s: the path is not matched, or another is", pattern)
		}
		for input, want := range arrows(cases) {
			kind, text := literal(input)
			if got := appendOne(rules.For(path), typ, Unguarded, kind, text); got != want {
				t.Errorf("%s as %s: got %s, want %s", input, pattern, got, want)
			}
		}
	}
}
