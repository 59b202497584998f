package state

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/silt/silt/internal/stores"
)

func TestOnlyAPartWithCountsHasTheirColumns(t *testing.T) {
	ctx, objects := t.Context(), stores.NewMemory("state")
	ledger := NewLedger(objects, nil)
	plain := must(ledger.Write(ctx, 1, []Entry{{URL: "a"}, {URL: "d"}}))
	shaped := must(ledger.Write(ctx, 1, []Entry{{URL: "b"}, {URL: "c", Shaped: Shaped{FilteredRows: 1}}}))
	for name, c := range map[string]struct {
		run  Run
		want string
	}{
		"plain": {plain, "p"}, "shaped": {shaped, "s"}, "merged": {must(ledger.Merge(ctx, 2, []Run{plain, shaped})), "ps"},
	} {
		got := ""
		for _, p := range c.run.parts {
			has := bytes.Contains(must(stores.ReadAll(ctx, objects, p.Name)), []byte("filtered_rows"))
			got += map[bool]string{false: "p", true: "s"}[has]
		}
		if got != c.want {
			t.Errorf("the %s run's parts are %q, want %q", name, got, c.want)
		}
	}
}

func TestTotalsThatCancelAreZeroAndStoreNothing(t *testing.T) {
	e := Entry{
		Shaped:   Shaped{1, 2, 3, CountsOf(map[string]int64{"b": 1, "<a>": 2, "met": 0})},
		FailedBy: CountsOf(map[string]int64{"b": 4}),
	}
	var sum, read Totals
	sum.Add(e.Totals(), 2)
	if err := json.Unmarshal(must(json.Marshal(sum)), &read); err != nil || read != sum || read.Shaped != (Shaped{2, 4, 6, `{"<a>":4,"b":10}`}) {
		t.Errorf("%+v was read as %+v, %v", sum, read, err)
	}
	if read.Add(e.Totals(), -2); read != (Totals{}) || bytes.Contains(must(json.Marshal(read)), []byte("shaped")) {
		t.Errorf("%+v is left", read)
	}
}
