package report

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

// fixture is a real table and ledger in memory.
type fixture struct {
	*testing.T
	table *table.Table
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	return fixture{t, must(tabletest.Open(table.Config{Data: stores.NewMemory("t"), State: stores.NewMemory("s"), Pipeline: "default"}))}
}

func (f fixture) commit(change table.Change) {
	if appended, ok := change.(table.Append); ok {
		appended.Schema = tabletest.Schema(must(schema.ParseDDL("amount BIGINT, day DATE, customer STRUCT<id: BIGINT, name: STRING>")).JSON())
		change = appended
	}
	if _, err := tabletest.Commit(f.Context(), f.table, change); err != nil {
		f.Fatal(err)
	}
}

// load records a file of 100 rows.
func (f fixture) load(path string, findings ...rescue.Finding) {
	f.commit(table.Append{Entries: []state.Entry{{
		URL: path, State: state.Loaded, Version: "1", Rows: 100, RescuedRows: rescuedRows(findings), Findings: string(must(json.Marshal(findings))),
	}}})
}

func (f fixture) retype(m rescue.Retype) {
	f.commit(table.Retype{Of: must(f.table.Head(f.Context())), Detail: string(must(json.Marshal(m)))})
}

func (f fixture) reports() *Pipeline {
	return must(New(f.Context(), "default", must(f.table.Head(f.Context())), schema.NewStore(f.table.State), NewCommands("/t", options.Default().State)))
}

func (f fixture) audit() *Audit { return must(f.reports().Audit(f.Context(), time.Time{})) }

func (f fixture) expect(rescuedRows int64, want ...string) {
	f.Helper()
	var got []string
	for _, r := range f.audit().Rescues {
		got = append(got, fmt.Sprintf("%s: %d in %d", r.Column, r.Rows, r.Files))
	}
	status := must(f.reports().Status(f.Context(), time.Time{}, Limits{}))
	if !reflect.DeepEqual(got, want) || status.RescuedRows != rescuedRows {
		f.Errorf("got %q and %d rescued rows, want %q and %d", got, status.RescuedRows, want, rescuedRows)
	}
}

func misfit(column string, rows int64, holds string) rescue.Finding {
	return rescue.Finding{Column: column, Reason: rescue.TypeMismatch, Rows: rows, Type: holds}
}

func TestWhatARetypeMendedIsGoneAndWhatCameLaterIsNot(t *testing.T) {
	f := newFixture(t)
	f.load("s3://b/1", misfit("amount", 5, "STRING"), misfit("customer.id", 2, "STRING"))
	f.load("s3://b/2", misfit("amount", 4, "STRING"))
	f.expect(11, "amount: 9 in 2", "customer.id: 2 in 1")

	f.retype(rescue.Retype{Columns: []string{"amount"}, Left: []rescue.Finding{misfit("amount", 1, "STRING")}})
	f.expect(3, "customer.id: 2 in 1", "amount: 1 in 0")

	f.commit(table.Append{Entries: []state.Entry{{URL: "s3://b/2", State: state.Changed, Version: "2"}}})
	f.load("s3://b/3", misfit("amount", 7, "STRING"))
	f.expect(10, "amount: 8 in 1", "customer.id: 2 in 1")

	f.retype(rescue.Retype{Columns: []string{"amount", "customer"}})
	f.expect(0)
}

func TestEachFindingGetsItsCommand(t *testing.T) {
	for _, c := range []struct {
		findings             []rescue.Finding
		command, alternative string
	}{
		{[]rescue.Finding{misfit("amount", 1, "DOUBLE"), misfit("amount", 1, "STRING")}, "silt retype /t 'amount STRING'", ""},
		{
			[]rescue.Finding{{Column: "amount", Reason: rescue.TypeMismatch, Type: "STRING", Castable: true}},
			"silt retype /t 'amount STRING'", "silt retype /t 'amount BIGINT' --cast",
		},
		{[]rescue.Finding{{Column: "`it's new`", Reason: rescue.NewColumn}}, "silt retype /t '`it'\\''s new` STRING'", ""},
		{
			[]rescue.Finding{{Column: "customer.title", Reason: rescue.NewColumn, RenamedFrom: "customer.name"}},
			"silt retype /t --rename customer.title=name", "silt retype /t 'customer.title STRING'",
		},
		{[]rescue.Finding{{Column: "amount", Reason: rescue.CaseMismatch}}, "silt retype /t 'amount BIGINT' --reader-case-sensitive=false", ""},
		{
			[]rescue.Finding{{Column: "n", Reason: rescue.NewColumn, Type: "BIGINT", Dropped: true}},
			`silt retype /t 'n BIGINT' && silt replay /t 's3://b/\[a\]/0.json'`, "",
		},
		{[]rescue.Finding{{Reason: rescue.Corrupt}, {Reason: rescue.Corrupt}}, `silt replay /t 's3://b/\[a\]/0.json' 's3://b/\[a\]/1.json'`, ""},
		{slices.Repeat([]rescue.Finding{{Reason: rescue.Corrupt, Flag: "--encoding"}}, maxNamed+1), `silt replay /t --rescued=_not_utf8 --encoding windows-1252`, ""},
	} {
		f := newFixture(t)
		for i, finding := range c.findings {
			f.load(fmt.Sprintf("s3://b/[a]/%d.json", i), finding)
		}
		r, alternative := f.audit().Rescues[0], ""
		if r.Alternative != nil {
			alternative = r.Alternative.Command
		}
		if r.Command != c.command || alternative != c.alternative {
			t.Errorf("%+v:\n got %s | %s\nwant %s | %s", c.findings, r.Command, alternative, c.command, c.alternative)
		}
	}
}

func TestKeysThatAreDataDoNotGrowTheAudit(t *testing.T) {
	findings := make([]rescue.Finding, maxRescues+500)
	for i := range findings {
		findings[i] = rescue.Finding{Column: fmt.Sprint("k", i), Reason: rescue.NewColumn, Rows: 1}
	}
	f := newFixture(t)
	f.load("s3://b/1", findings...)
	if rescues := f.audit().Rescues; len(rescues) != maxRescues+1 || rescues[0].Column != OtherColumns || rescues[0].Rows != 500 || rescues[0].Files != 1 {
		t.Errorf("got %d, the first %+v", len(rescues), rescues[0])
	}
}

func TestTimelineKeepsEveryRowInFewPeriods(t *testing.T) {
	var timeline Timeline
	start := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	for i := range 5000 {
		timeline.add(Period{Start: start.Add(time.Duration(i*7919%5000) * time.Minute), Rows: 2, RescuedRows: 1})
	}
	var rows, rescued int64
	periods := timeline.Periods()
	for _, p := range periods {
		rows, rescued = rows+p.Rows, rescued+p.RescuedRows
	}
	if timeline.Width() != 3*time.Hour || len(periods) != 28 || periods[0] != (Period{start, 360, 180, 0}) || rows != 10_000 || rescued != 5000 {
		t.Errorf("got %d periods of %s from %v, with %d and %d rows", len(periods), timeline.Width(), periods[0], rows, rescued)
	}
}

func TestCommandsCarryThePipelineAndNoSecret(t *testing.T) {
	c := NewCommands("s3://lake/t?region=eu-west-1&token=secret", options.State{Pipeline: "eu", CheckpointLocation: "/my state"})
	if got, want := c.Line("rescued"), "silt rescued 's3://lake/t?region=eu-west-1' --pipeline eu --checkpoint-location '/my state'"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestARateAtItsLimitPasses(t *testing.T) {
	passes := func(rescued, rows int64, limit string) bool {
		return LimitsOf(must(options.Parse(options.Settings{"max-rescued-rate": limit}))).Passed(Counts{Rows: rows, RescuedRows: rescued}) == nil
	}
	if !passes(7, 1000, "0.7%") || passes(8, 1000, "0.7%") || passes(1, 1000, "0%") || !passes(0, 0, "0%") {
		t.Error("the limit is not kept exactly")
	}
}

func TestOnlyWorkersThatKeepDisagreeingNeedAttention(t *testing.T) {
	for persists, want := range map[bool]Health{false: Healthy, true: NeedsAttention} {
		f := newFixture(t)
		f.load("s3://b/1")
		f.commit(table.Append{Sources: func([]table.Source) []table.Source {
			rival := &table.Rival{Options: options.Settings{}, Persists: persists}
			return []table.Source{{Location: "s3://b", Options: options.Settings{"time-zone": "Asia/Tokyo"}, Rival: rival}}
		}})
		s := must(f.reports().Status(t.Context(), time.Time{}, Limits{}))
		if s.Health != want || persists != strings.Contains(fmt.Sprint(s.Disagreements), `--time-zone is "Asia/Tokyo"`) {
			t.Errorf("got %+v", s)
		}
	}
}

func charted(a *Audit) (rows, rescued int64) {
	for _, p := range a.Timeline.Periods() {
		rows, rescued = rows+p.Rows, rescued+p.RescuedRows
	}
	return rows, rescued
}

func TestTimelineRunsFromTheStartOfItsSpanToNow(t *testing.T) {
	f := newFixture(t)
	f.load("s3://b/1")
	for span, width := range map[time.Duration]time.Duration{time.Hour: time.Minute, day: 30 * time.Minute, 30 * day: 12 * time.Hour} {
		now := time.Now()
		a := must(f.reports().Audit(t.Context(), now.Add(-span)))
		periods := a.Timeline.Periods()
		if rows, _ := charted(a); a.Timeline.Width() != width || !periods[0].Start.Equal(now.Add(-span).Truncate(width)) || rows != 100 {
			t.Errorf("%v: got periods of %v from %v, with %d rows", span, a.Timeline.Width(), periods[0].Start, rows)
		}
	}

	var outage Timeline
	now := time.Date(2026, 3, 4, 18, 5, 0, 0, time.UTC)
	outage.cover(time.Time{}, now)
	outage.add(Period{Start: now.Add(-17 * time.Hour), Rows: 5})
	if periods := outage.Periods(); len(periods) != 69 || periods[0].Rows != 5 || periods[68] != (Period{Start: now.Truncate(time.Hour)}) {
		t.Errorf("17 idle hours are charted as %v", periods)
	}
}

func TestTimelineAgreesWithTheTotalsAfterARetype(t *testing.T) {
	// A retype to a narrower type may leave more rows rescued than it found.
	for _, left := range []int64{0, 3, 40} {
		f := newFixture(t)
		f.load("s3://b/1", misfit("amount", 5, "STRING"), misfit("day", 2, "STRING"))
		f.retype(rescue.Retype{Columns: []string{"amount"}, Left: []rescue.Finding{misfit("amount", left, "STRING")}})
		if rows, rescued := charted(f.audit()); rows != 100 || rescued != 2+left || f.audit().RescuedRows != rescued {
			t.Errorf("with %d left, the chart has %d of %d rows rescued, and the total is %d", left, rescued, rows, f.audit().RescuedRows)
		}
	}
}

func TestASpanCountsTheOlderRowsThatAreStillRescued(t *testing.T) {
	f := newFixture(t)
	f.load("s3://b/1", misfit("amount", 5, "STRING"), rescue.Finding{Column: "day", Reason: rescue.ShortRow, Rows: 9})
	since := time.Now().Add(time.Millisecond)
	time.Sleep(2 * time.Millisecond)
	f.load("s3://b/2")
	expect := func(want int64) {
		t.Helper()
		if a := must(f.reports().Audit(t.Context(), since)); a.Rows != 100 || a.EarlierRows+a.RescuedRows != want {
			t.Errorf("got %+v, want %d rescued rows", a, want)
		}
	}
	expect(5)
	f.retype(rescue.Retype{Columns: []string{"amount"}, Left: []rescue.Finding{misfit("amount", 1, "STRING")}})
	expect(1)
	f.retype(rescue.Retype{Columns: []string{"amount"}})
	expect(0)
}

func TestTheNewestFailedFilesAreNamed(t *testing.T) {
	f := newFixture(t)
	var batch []state.Entry
	for i := range 60 {
		batch = append(batch, state.Entry{URL: fmt.Sprintf("s3://b/%02d", i), State: state.Failed, Version: "1", Modified: time.Unix(int64(1000+i*7%60), 0)})
	}
	f.commit(table.Append{Entries: batch})
	time.Sleep(2 * time.Millisecond)
	f.commit(table.Append{Entries: []state.Entry{{URL: "s3://b/30-late", State: state.Failed, Version: "1"}}})
	failed := f.audit().Troubled.Failed
	if len(failed) != maxTroubled || failed[0].Path != "s3://b/30-late" || failed[1].Modified.Unix() != 1059 || failed[maxTroubled-1].Modified.Unix() != 1041 {
		t.Errorf("got %+v", failed)
	}
}
