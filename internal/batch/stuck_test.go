package batch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/refusal"
)

func TestOnlyTheFilesThatTheOptionsStopAtAreHeldBack(t *testing.T) {
	for option, bad := range map[string]string{"schema-evolution-mode=failOnNewColumns": `{"n":1}{"x":3}`, "mode=FAILFAST": "{\"n\":1}\n{\"n\":"} {
		r := newRig(t, option)
		r.load(r.put("a.json", `{"n":1}`))
		result := r.load(r.put("b.json", bad), r.put("c.json", `{"n":2}`), r.put("d.json", bad), r.put("e.json", `{"n":3}`))
		same(t, option, statuses(result), fmt.Sprint([]decode.Status{decode.Stuck, decode.Loaded, decode.Stuck, decode.Loaded}))
		same(t, "rows", len(r.rows()), 3)
		if err := result.Files[2].Err; !refusal.Is(err) || !strings.Contains(err.Error(), "d.json") {
			t.Errorf("%s: %v", option, err)
		}
	}
}

func TestAStrayLeavesNoTraceInTheSchema(t *testing.T) {
	r := newRig(t, "sample-files=1")
	result := r.load(r.put("README.txt", `{"x":1}`), r.put("a.json", `{"n":1}`), r.put("b.json.tmp", `{"y":1}`))
	same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Stray, decode.Loaded, decode.Stray}))
	if result.Format != "json" || strings.Contains(result.Schema, `"x"`) || strings.Contains(result.Schema, `"y"`) {
		t.Errorf("%s with the schema %s", result.Format, result.Schema)
	}
}
