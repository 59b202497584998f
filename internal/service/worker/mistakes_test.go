package worker

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/storage"
)

// These tests are of what an operator can get wrong in running workers.

// notifyOnce publishes the source's new files.
func (r *rig) notifyOnce() {
	r.Helper()
	c := r.config()
	c.Options.Service.Once = true
	_, err := Notify(r.Context(), c, r.queue, nil)
	r.ok(err)
}

// purge empties a queue, and returns what it held.
func (r *rig) purge(q queue.Queue) []queue.Message {
	messages, err := q.Receive(r.Context(), 1000, 0, time.Minute)
	r.ok(err)
	r.ok(q.Ack(r.Context(), messages...))
	return messages
}

func TestAWorkerLeavesMessagesThatAreNotItsOwn(t *testing.T) {
	for name, mistake := range map[string]func(*rig, *Config){
		"another pipeline": func(r *rig, c *Config) {
			var err error
			c.Table, err = tabletest.Open(table.Config{Data: r.data, State: stores.Sub(r.data, table.StatePrefix("other")), Pipeline: "other"})
			r.ok(err)
		},
		"another table": func(r *rig, c *Config) { c.Table = r.table(stores.NewMemory("tabel")) },
		"another filter": func(r *rig, c *Config) {
			r.options.Files.PathGlobFilter = "*.csv"
			*c = r.config()
			r.options.Files.PathGlobFilter = ""
		},
		"another pattern": func(r *rig, c *Config) {
			r.options.Files.PathPattern = "{name}.csv"
			*c = r.config()
			r.options.Files.PathPattern = ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			rigged(t, func(r *rig) {
				r.put("in/a.json", "in/b.json")
				r.notifyOnce()
				wrong := r.config()
				mistake(r, &wrong)
				stop := r.start(func(ctx context.Context, _ Config) (Summary, error) { return r.worker(ctx, wrong) })
				time.Sleep(3 * time.Minute)
				stop()
				r.logged.Expect("is left in the queue")
				wrong.Options.Service.Drain = true
				if summary, err := r.worker(r.Context(), wrong); err != nil || summary.LeftMessages != 1 || summary.TableVersion != -1 {
					r.Errorf("a drain gave %+v, %v", summary, err)
				}
				// Three deliveries in three minutes, one to the drain, and this one.
				messages := r.purge(r.queue)
				if len(messages) != 1 || messages[0].Deliveries != 5 {
					r.Fatalf("the queue has %+v", messages)
				}
				r.send(r.queue, string(messages[0].Body))
				r.drain()
				r.expect(loaded(2), 0)
			})
		})
	}
}

func TestANarrowerWorkerLoadsItsPartAndLeavesTheMessage(t *testing.T) {
	rigged(t, func(r *rig) {
		r.put("in/a.json", "in/b.json")
		r.notifyOnce()
		r.options.Files.PathGlobFilter = "a*"
		stop := r.start(r.worker)
		time.Sleep(time.Minute)
		r.expect(loaded(1), 1)
		stop()
		time.Sleep(time.Minute)
		r.options.Files.PathGlobFilter = ""
		r.drain()
		r.expect(loaded(2), 0)
	})
}

func TestTheOptionsOfTheLaterStartStay(t *testing.T) {
	rigged(t, func(r *rig) {
		r.begun()
		r.start(r.worker)
		time.Sleep(time.Minute)
		r.options.Schema.Cast = true
		r.drain()
		if stored := r.head().Manifest.Sources[0]; stored.Options["cast"] != "true" || stored.Rival.Persists {
			r.Errorf("a change of options is stored as %+v", stored)
		}
		r.send(r.queue, r.put("in/a.json"))
		time.Sleep(time.Minute)
		r.expect(loaded(2), 0)
		r.logged.Expect("Restart this one")
		if stored := r.head().Manifest.Sources[0]; stored.Options["cast"] != "true" || !stored.Rival.Persists {
			r.Errorf("after the old worker's commit, %+v is stored", stored)
		}
	})
}

func TestADisagreementIsForgottenOnceItHasEnded(t *testing.T) {
	rigged(t, func(r *rig) {
		r.begun()
		stopOld := r.start(r.worker)
		time.Sleep(time.Minute)
		r.options.Schema.Cast = true
		r.drain()
		r.send(r.queue, r.put("in/a.json"))
		time.Sleep(time.Minute)
		stopOld()
		r.start(r.worker)
		for _, key := range numbered(13) {
			r.send(r.queue, r.put(key))
			time.Sleep(6 * time.Minute)
		}
		if rival := r.head().Manifest.Sources[0].Rival; rival != nil {
			r.Errorf("%+v is still stored", rival)
		}
	})
}

func TestAPurgedQueueIsRefilledWithinMinutes(t *testing.T) {
	for _, finding := range []string{"listing", "incremental listing", "events"} {
		t.Run(finding, func(t *testing.T) {
			rigged(t, func(r *rig) {
				r.begun()
				r.measure()
				var events queue.Queue
				if finding == "events" {
					events = queue.NewMemory()
				} else if finding == "incremental listing" {
					r.options.Files.UseIncrementalListing = "true"
				}
				r.start(func(ctx context.Context, c Config) (Summary, error) { return Notify(ctx, c, r.queue, events) })
				time.Sleep(time.Minute)
				if first, second := r.put("in/y.json"), r.put("in/z.json"); events != nil {
					r.send(events, first, second)
				}
				time.Sleep(time.Minute)
				r.expectGauge("silt.outstanding.files", 2)
				// However long the workers were away before the purge.
				time.Sleep(3 * time.Hour)
				r.purge(r.queue)
				r.expectGauge("silt.outstanding.files", 2)
				r.start(r.worker)
				time.Sleep(3 * time.Minute)
				r.expect(loaded(3), 0)
				r.expectGauge("silt.outstanding.files", 0)
			})
		})
	}
}

func TestARunningProcessStopsWhenItsTableIsDeleted(t *testing.T) {
	for _, process := range []string{"worker", "idle worker", "notifier", "watch"} {
		t.Run(process, func(t *testing.T) {
			rigged(t, func(r *rig) {
				r.begun()
				// The process may stop before the last of this is done.
				deleted := make(chan struct{})
				defer func() { <-deleted }()
				go func() {
					defer close(deleted)
					time.Sleep(30 * time.Second)
					for o := range r.data.List(r.Context(), storage.Query{}) {
						_ = r.data.Delete(r.Context(), o.Key, "")
					}
					if process != "idle worker" {
						r.send(r.queue, r.put("in/a.json"))
					}
				}()
				run := map[string]func(context.Context, Config) (Summary, error){"notifier": r.notifier, "watch": watch(nil)}[process]
				if run == nil {
					run = r.worker
				}
				ctx, cancel := context.WithTimeout(r.Context(), 3*time.Minute)
				defer cancel()
				if _, err := run(ctx, r.config()); !errors.Is(err, table.ErrDeleted) || r.head().Version != -1 {
					r.Errorf("it ended with %v, and the table is at version %d", err, r.head().Version)
				}
			})
		})
	}
}

func TestANotifierDoesNotTakeItsOwnMessages(t *testing.T) {
	rigged(t, func(r *rig) {
		r.put("in/a.json")
		if _, err := Notify(r.Context(), r.config(), r.queue, r.queue); !options.IsUsage(err) {
			r.Errorf("it ended with %v", err)
		}
		time.Sleep(time.Minute)
		r.drain()
		r.expect(loaded(1), 0)
	})
}

func TestADrainSaysWhatIsLeft(t *testing.T) {
	rigged(t, func(r *rig) {
		r.send(r.queue, r.put("in/a.json"))
		_, err := r.queue.Receive(r.Context(), 1, 0, time.Hour)
		r.ok(err)
		r.send(r.queue, "hello")
		if summary := r.drain(); summary.LeftMessages != 2 {
			r.Errorf("%+v", summary)
		}
		r.logged.Expect("leased_elsewhere=1 unreadable_or_not_ours=1")
	})
}

// flakyQueue fails while it is down.
type flakyQueue struct {
	queue.Queue
	down atomic.Bool
}

func (q *flakyQueue) Depth(ctx context.Context) (int, error) {
	if q.down.Load() {
		return 0, errDown
	}
	return q.Queue.Depth(ctx)
}

func (q *flakyQueue) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]queue.Message, error) {
	if q.down.Load() {
		return nil, errDown
	}
	return q.Queue.Receive(ctx, limit, wait, lease)
}

func TestAnIdleProcessIsNotReadyWhileItsQueueIsAway(t *testing.T) {
	for _, process := range []string{"notifier", "worker"} {
		t.Run(process, func(t *testing.T) {
			rigged(t, func(r *rig) {
				flaky := &flakyQueue{Queue: r.queue}
				flaky.down.Store(true)
				r.queue = flaky
				r.measure()
				r.start(map[string]func(context.Context, Config) (Summary, error){"notifier": r.notifier, "worker": r.worker}[process])
				time.Sleep(time.Second)
				r.logged.Expect(errDown.Error())
				if err := r.telemetry.Ready(); err == nil || !strings.Contains(err.Error(), "queue") {
					r.Errorf("readiness is %v", err)
				}
				flaky.down.Store(false)
				time.Sleep(time.Minute)
				r.ok(r.telemetry.Ready())
			})
		})
	}
}
