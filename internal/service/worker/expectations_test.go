package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
)

func (r *rig) expectBroken(s Summary, want string) {
	r.Helper()
	got := fmt.Sprint(s.FilteredRows, s.DroppedRows)
	for _, e := range s.Expectations {
		got += fmt.Sprintf(" %s/%s=%d", e.Name, e.Action, e.FailedRows)
	}
	if got != want {
		r.Errorf("the summary has %s, want %s", got, want)
	}
}

func (r *rig) shapeRows() {
	r.options.Schema.InferColumnTypes = true
	r.options.Shaping = options.Shaping{
		Where:        []string{"n <> 0"},
		Expect:       []options.Named{{Name: "small", Expression: "n < 10"}},
		ExpectOrDrop: []options.Named{{Name: "positive", Expression: "n > 0"}},
		ExpectOrFail: []options.Named{{Name: "sane", Expression: "n < 1000"}},
	}
}

func rowsOf(numbers ...int) (lines string) {
	for _, n := range numbers {
		lines += fmt.Sprintf("{\"n\":%d}\n", n)
	}
	return lines
}

func TestCountsFollowAFileThroughItsVersions(t *testing.T) {
	type broken = map[string]int64
	rigged(t, func(r *rig) {
		r.shapeRows()
		for i, step := range []struct {
			overwrite               options.Overwrite
			numbers                 []int
			summary                 string
			rows, filtered, dropped int64
			broken                  broken
		}{
			{options.OverwriteAppend, []int{1, 0, -1, 20}, "1 1 small/keep=1 positive/drop=1 sane/fail=0", 2, 1, 1, broken{"small": 1, "positive": 1}},
			{options.OverwriteAppend, []int{0, 30}, "1 0 small/keep=1 positive/drop=0 sane/fail=0", 3, 2, 1, broken{"small": 2, "positive": 1}},
			// A version that fails leaves the earlier ones' counts, and its own goes with the failure.
			{options.OverwriteReplace, []int{0, 5000}, "0 0 small/keep=0 positive/drop=0 sane/fail=1", 3, 2, 1, broken{"small": 2, "positive": 1, "sane": 1}},
			{options.OverwriteReplace, []int{0, -1, -2}, "1 2 small/keep=0 positive/drop=2 sane/fail=0", 0, 1, 2, broken{"positive": 2}},
			{options.OverwriteReplace, []int{1}, "0 0 small/keep=0 positive/drop=0 sane/fail=0", 1, 0, 0, nil},
		} {
			r.options.Files.OnOverwrite = step.overwrite
			r.write("in/a.json", rowsOf(step.numbers...))
			r.expectBroken(r.load(), step.summary)
			r.expectBroken(r.load(), "0 0 small/keep=0 positive/drop=0 sane/fail=0")
			want := state.Totals{Loaded: 1, Rows: step.rows}
			want.Shaped = state.Shaped{FilteredRows: step.filtered, DroppedRows: step.dropped, Broken: state.CountsOf(step.broken)}
			if step.broken["sane"] > 0 {
				want.Loaded, want.Failed = 0, 1
			}
			r.Log("step", i)
			r.expect(want, 0)
		}
	})
}

// overtaken lets another run load the same files, between the reading of its first batch and the commit.
type overtaken struct {
	batch.FileLoader
	other func()
}

func (l *overtaken) Load(ctx context.Context, request batch.Request) (*batch.Result, error) {
	result, err := l.FileLoader.Load(ctx, request)
	if l.other == nil {
		return nil, errors.New("the files were read again")
	}
	l.other()
	l.other = nil
	return result, err
}

func TestABatchThatIsNotCommittedIsNotCounted(t *testing.T) {
	rigged(t, func(r *rig) {
		r.shapeRows()
		r.write("in/a.json", rowsOf(1, 0, -1))
		c := r.config()
		newLoader := c.NewLoader
		c.NewLoader = func(progress func(int64)) (batch.FileLoader, error) {
			loader, err := newLoader(progress)
			return &overtaken{loader, func() { r.load() }}, err
		}
		summary, err := Load(r.Context(), c, nil)
		r.ok(err)
		r.expectBroken(summary, "0 0 small/keep=0 positive/drop=0 sane/fail=0")
		shaped := state.Shaped{FilteredRows: 1, DroppedRows: 1, Broken: state.CountsOf(map[string]int64{"positive": 1})}
		r.expect(state.Totals{Loaded: 1, Rows: 1, Shaped: shaped}, 0)
	})
}

func TestARunningWorkerWarnsOfAnExpectationOnceInAQuietTime(t *testing.T) {
	rigged(t, func(r *rig) {
		r.shapeRows()
		stop := r.start(r.worker)
		for i, pause := range []time.Duration{time.Minute, time.Minute, batch.QuietTime, time.Minute, time.Minute} {
			r.send(r.queue, r.write(fmt.Sprintf("in/%d.json", i), rowsOf(1, -1, -2)))
			time.Sleep(pause)
		}
		r.expectBroken(stop(), "0 10 small/keep=0 positive/drop=10 sane/fail=0")
		var counts []string
		for _, rest := range strings.Split(r.logged.String(), "--expect-or-drop positive (n > 0) is broken by ")[1:] {
			counts = append(counts, strings.Fields(rest)[0])
		}
		if got := strings.Join(counts, " "); got != "2 6 2" {
			r.Errorf("it warned of %q rows", got)
		}
	})
}
