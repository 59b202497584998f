package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// slowLedger takes as long as it is told to over the next reading of a run.
type slowLedger struct {
	storage.Store
	delay atomic.Int64
}

func (s *slowLedger) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	if strings.HasPrefix(key, "runs/") {
		time.Sleep(time.Duration(s.delay.Swap(0)))
	}
	return s.Store.Open(ctx, key, r)
}

func TestASlowLedgerNeitherHoldsThePageUpNorLeavesItStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger := &slowLedger{Store: stores.NewMemory("s")}
		config := table.Config{Data: stores.NewMemory("t"), State: ledger, Pipeline: "default"}
		fail := func(url string) {
			must(tabletest.Commit(t.Context(), must(tabletest.Open(config)), table.Append{Entries: []state.Entry{{URL: url, State: state.Failed, Version: "1"}}}))
		}
		var readings atomic.Int64
		commands := report.NewCommands("/t", options.Default().State)
		page := New(Config{Commands: commands, Log: slog.New(slog.DiscardHandler), Reports: func(ctx context.Context) (*report.Pipeline, report.Limits, error) {
			readings.Add(1)
			time.Sleep(time.Second)
			reports, err := report.New(ctx, "default", must(must(tabletest.Open(config)).Head(ctx)), schema.NewStore(ledger), commands)
			return reports, report.Limits{}, err
		}})
		expect := func(within time.Duration, wanted ...string) {
			began, reply := time.Now(), httptest.NewRecorder()
			page.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
			for _, want := range wanted {
				if !strings.Contains(reply.Body.String(), want) || time.Since(began) > within {
					t.Errorf("want %q within %v; after %v, got %s", want, within, time.Since(began), reply.Body)
				}
			}
		}

		fail("s3://b/first")
		ledger.delay.Store(int64(time.Minute))
		var visitors sync.WaitGroup
		for range 10 {
			visitors.Go(func() { expect(patience, "<b>attention</b>", "still being read", `"refresh" content="10"`) })
		}
		if visitors.Wait(); readings.Load() != 1 {
			t.Errorf("ten visitors cost %d readings", readings.Load())
		}
		time.Sleep(time.Minute)
		expect(time.Second, "s3://b/first", `"refresh" content="60"`)

		fail("s3://b/second")
		time.Sleep(20 * time.Second)
		expect(time.Second, "s3://b/second")
	})
}

func TestThePageShowsExpectationsAndErrorsAsText(t *testing.T) {
	ctx, config := t.Context(), table.Config{Data: stores.NewMemory("t"), State: stores.NewMemory("s"), Pipeline: "default"}
	stored := options.Settings{"expect": "small=n < 1", "expect-or-drop": "tag=tag <> '<i>'"}
	must(tabletest.Commit(ctx, must(tabletest.Open(config)), table.Append{
		Sources: func([]table.Source) []table.Source { return []table.Source{{Location: "s3://b/", Options: stored}} },
		Entries: []state.Entry{{
			URL: "s3://b/a.json", State: state.Loaded, Version: "1", Findings: `[{"column":"--where","reason":"expression_error","rows":4,"dropped":true}]`,
			Shaped: state.Shaped{FilteredRows: 1200, DroppedRows: 3, ExpressionErrors: 4, Broken: state.CountsOf(map[string]int64{"tag": 3, "removed": 9})},
		}},
	}))
	commands := report.NewCommands("/t", options.Default().State)
	page := New(Config{Commands: commands, Log: slog.New(slog.DiscardHandler), Reports: func(ctx context.Context) (*report.Pipeline, report.Limits, error) {
		reports, err := report.New(ctx, "default", must(must(tabletest.Open(config)).Head(ctx)), schema.NewStore(config.State), commands)
		return reports, report.Limits{}, err
	}})
	reply := httptest.NewRecorder()
	page.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	for text, wanted := range map[string]bool{
		"1,200 rows filtered, 3 dropped": true, "broken by 3 rows, dropped": true, ">met<": true, "&lt;i&gt;": true, "could not be computed": true, "try_cast": true,
		"<i>": false, "removed": false, "retype": false,
	} {
		if strings.Contains(reply.Body.String(), text) != wanted {
			t.Errorf("want %q: %t, in %s", text, wanted, reply.Body)
		}
	}
}
