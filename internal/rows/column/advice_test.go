package column

import (
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
)

func TestWiderTypesHaveRoom(t *testing.T) {
	rules := mustRules(t, options.Schema{})
	for input, want := range arrows(`TINYINT 300 → SMALLINT or BIGINT; TINYINT 3000000000 → BIGINT; INT 1.5 → DOUBLE; INT 1 → no or BIGINT
		INT 100000000000000000000 → DECIMAL(29,0); BIGINT 9223372036854775808 → DECIMAL(29,0); BIGINT 10.5 → DECIMAL(29,9)
		BIGINT 0.30000000000000004 → DECIMAL(38,18); INT 1234567890123456.78 → DECIMAL(29,9); BIGINT NaN → no or DOUBLE
		BIGINT "450" → no or STRING; BIGINT |007| → no or STRING; INT |12E3| → no or STRING; FLOAT 1e39 → DOUBLE; FLOAT 1234567.89 → DOUBLE
		DECIMAL(5,2) 1.234 → DECIMAL(29,9); DECIMAL(5,2) 12345 → DECIMAL(22,2); DECIMAL(38,0) 0.5 → no or STRING
		DOUBLE 98765432109876543.21 → no or DECIMAL(38,18); DOUBLE 1.00000000000000000001e-50 → no or STRING
		DATE "2026-03-04T05:06:07" → TIMESTAMP_NTZ; BOOLEAN 1 → no or STRING`) {
		ddl, written, _ := strings.Cut(input, " ")
		kind, text := literal(written)
		got := "no"
		if wider, ok := rules.Widen(mustType(t, ddl), kind, []byte(text)); ok {
			got = wider.String()
		}
		if advised := rules.Holder(mustType(t, ddl), kind, []byte(text)).String(); advised != got {
			got += " or " + advised
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

func TestAdvisedFlags(t *testing.T) {
	rules := mustRules(t, options.Schema{})
	for input, want := range arrows(`BIGINT "450" → --cast; BIGINT 4.0 → --cast; BIGINT "twelve"; BIGINT 1; BIGINT |12E3|; BIGINT |1.234|
		BIGINT |1,234| → --lenient-numbers; BIGINT |1,000| & |n/a| → --lenient-numbers; DOUBLE |($45.00)| → --lenient-numbers
		DOUBLE |1,234| & |12,50| → --decimal-comma; DOUBLE |1.234,5| → --decimal-comma; DOUBLE |1,234.5| & |12,50|; DOUBLE |12,34,5|
		DOUBLE |12,50 €| → --decimal-comma --lenient-numbers; DOUBLE "5" & "$5" → --cast --lenient-numbers
		DATE |03/04/2026| → --date-format; DATE |03/04/2026| & |25/04/2026| → --column-format c=dd/MM/yyyy
		DATE |04/25/2026| & |25/04/2026| → --date-format; TIMESTAMP |03/04/2026 10:00| → --timestamp-format
		TIMESTAMP |4/25/2026 1:06 PM| → --column-format c=MM/dd/yyyy h:mm[:ss] a; DATE |20260304| → --column-format c=yyyyMMdd
		TIMESTAMP 1772582400000 → --column-format c=epoch-millis; TIMESTAMP |1772600767| → --column-format c=epoch-seconds
		TIMESTAMP 1772582400000000 → --column-format c=epoch-micros; TIMESTAMP "1772582400000000000" → --column-format c=epoch-nanos
		TIMESTAMP 1772582400000 & 1772582400000000 → --timestamp-format; TIMESTAMP |2026030405| → --timestamp-format
		TIMESTAMP 20260304050607 → --column-format c=yyyyMMddHHmmss; DATE |soon|; DATE |2026-03-04 10:00|`) {
		ddl, values, _ := strings.Cut(input, " ")
		var advice Advice
		for written := range strings.SplitSeq(values, " & ") {
			kind, text := literal(written)
			advice.Add(rules, mustType(t, ddl), kind, []byte(text))
		}
		if got := advice.Flag(rules, mustType(t, ddl), []string{"c"}); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}
