package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/iceberg"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/storage"
)

// actor is a program that is started again, as a new process, whenever it has ended.
type actor struct {
	name string
	// copies is the range from which a seed chooses how many there are.
	copies [2]int
	// rest is the longest time between its runs.
	rest time.Duration
	// essential actors go on after the faults stop, and must finish the job.
	essential bool
	run       func(*process) error
}

func cast(notifications bool) []actor {
	notifier := func(p *process) error { return p.notifier(notifications) }
	return []actor{
		{"notifier", [2]int{1, 1}, 3 * time.Second, true, notifier},
		{"worker", [2]int{1, 3}, 3 * time.Second, true, (*process).worker},
		{"load", [2]int{0, 1}, dayLength, false, (*process).load},
		{"compact", [2]int{0, 1}, 2 * dayLength, false, (*process).compact},
		{"vacuum", [2]int{0, 1}, 2 * dayLength, false, (*process).vacuum},
		{"retype", [2]int{0, 2}, dayLength, false, (*process).retype},
		{"replay", [2]int{0, 1}, dayLength, false, (*process).replay},
		{"foreign", [2]int{0, 1}, dayLength / 2, false, (*process).foreign},
		{"alter", [2]int{0, 1}, dayLength / 2, false, (*process).alter},
		{"unload", [2]int{0, 1}, 2 * dayLength, false, (*process).unload},
	}
}

func (w *world) launch(a actor, name string) {
	w.actors.Go(func() {
		for w.pause(w.ctx, upTo(w.dice(name), a.rest)) && (a.essential || !w.isCalm()) {
			p := w.newProcess(name)
			w.truth.started(name)
			err := a.run(p)
			w.note(name+" ended", err)
			// No fault here needs a person, and only a stop may end a program that is meant to keep running.
			if table.Permanent(err) || refusal.Is(err) || a.essential && p.ctx.Err() == nil {
				w.failf("%s gave up: %v", name, err)
			}
			p.kill()
		}
	})
}

func (p *process) openTable() *table.Table { return p.open(p.data, p.state, p) }

// observe opens the table with no fault, and in no time.
func (w *world) observe(data, state storage.Store) *table.Table { return w.open(data, state, nil) }

func (w *world) open(data, state storage.Store, p *process) *table.Table {
	c := table.Config{Data: data, State: state, Pipeline: "default", StateLocation: state.URL("")}
	if w.iceberg != nil {
		c.Log = iceberg.Open(iceberg.Config{Data: data, Catalog: w.catalogFor(p), KeptVersions: w.keptVersions})
	}
	t, err := tabletest.Open(c)
	if err != nil {
		panic(err)
	}
	return t
}

func (p *process) config() worker.Config {
	source, err := discovery.NewSource(p.source, discovery.Filter{})
	if err != nil {
		panic(err)
	}
	c := worker.Config{Options: p.options, Source: source, SourceName: source.Root(), Table: p.openTable(), Log: p.log(p.name)}
	c.Pool = p.pool
	c.NewLoader = func(progress func(int64)) (batch.FileLoader, error) {
		config := batch.Config{Options: p.options, Source: p.source, Data: p.data, Schemas: p.state, Log: c.Log, Progress: progress, Pool: p.pool}
		if p.badRecords != nil {
			config.BadRecords = p.view("bad records", p.badRecords)
		}
		loader, err := batch.New(config)
		return watchedLoader{loader, p}, err
	}
	return c
}

func (p *process) notifier(notifications bool) error {
	var events queue.Receiver
	if notifications {
		events = p.events
	}
	_, err := worker.Notify(p.ctx, p.config(), p.work, events)
	return err
}

func (p *process) worker() error {
	if p.extendsLeases {
		p.actors.Go(p.stopIfIdleAtDusk)
	}
	_, err := worker.Work(p.ctx, p.config(), p.work)
	return err
}

func (p *process) load() error {
	c := p.config()
	// Its queue is its own, and extending leases there would only keep the clock ticking through the nights.
	c.Options.Service.QueueLease = endlessLease
	summary, err := worker.Load(p.ctx, c, nil)
	if summary.Interrupted {
		return context.Canceled
	}
	return err
}

var errNotStarted = errors.New("the pipeline has not started")

// started opens the table as a command does that has no business before the first load.
func (p *process) started() (*table.Table, error) {
	t := p.openTable()
	head, err := t.Head(p.ctx)
	if err == nil && !head.Started {
		err = fmt.Errorf("version %d: %w", head.Version, errNotStarted)
	}
	return t, err
}

func (p *process) compact() error {
	t, err := p.started()
	if err == nil {
		_, err = compact.Run(p.ctx, p.mends(t).Rewriter)
	}
	return err
}

func (p *process) vacuum() error {
	t, err := p.started()
	if err == nil {
		_, err = t.Vacuum(p.ctx, table.VacuumOptions{})
	}
	return err
}
