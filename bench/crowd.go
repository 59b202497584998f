package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/message"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

func init() {
	register("crowd", "32 busy workers on one table, with 30 ms added to each request", crowd)
}

// crowdWorker has a queue of its own, so that it always has work and can't leave its share to the others.
type crowdWorker struct {
	queue queue.Queue

	mu      sync.Mutex
	commits []time.Time
	lost    int
}

// crowd runs the workers in this process, over stores in memory, so that it measures their races and not the machine.
func crowd(ctx context.Context, b *bench) error {
	const workers, filesPerSecondEach = 32, 4
	duration := time.Duration(b.scale * float64(2*time.Minute))
	tiny, err := b.input(corpus.Tiny)
	if err != nil {
		return err
	}
	contents, err := tiny.contents(int(duration.Seconds()) * workers * filesPerSecondEach)
	if err != nil {
		return err
	}
	files, data := stores.NewMemory("landing"), stores.NewMemory("lake")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(ctx)
	all, start := make([]*crowdWorker, workers), time.Now()
	for i := range all {
		all[i] = &crowdWorker{queue: queue.NewMemory()}
		group.Go(func() error { return all[i].work(running, files, data) })
	}
	group.Go(func() error {
		defer stop()
		for i, content := range contents {
			time.Sleep(time.Until(start.Add(duration * time.Duration(i) / time.Duration(len(contents)))))
			if err := all[i%workers].deliver(running, files, fileName(i), content); err != nil {
				return err
			}
		}
		return awaitFiles(running, data, len(contents))
	})
	if err := group.Wait(); err != nil {
		return err
	}
	reportCrowd(all, start)
	return nil
}

func (w *crowdWorker) deliver(ctx context.Context, files storage.Store, key string, content []byte) error {
	if err := files.Create(ctx, key, content); err != nil {
		return err
	}
	o, err := files.Stat(ctx, key)
	if err != nil {
		return err
	}
	file := discovery.File{URL: files.URL(key), Key: key, Version: o.Version, Size: o.Size, Modified: o.Modified}
	bodies, err := message.Message{Root: files.URL(""), Files: []discovery.File{file}}.Encode(w.queue.MaxBody())
	if err != nil {
		return err
	}
	return w.queue.Publish(ctx, queue.Message{Body: bodies[0]})
}

func (w *crowdWorker) work(ctx context.Context, files, data storage.Store) error {
	files, data = stores.Intercept(files, w.request), stores.Intercept(data, w.request)
	o, log := options.Default(), slog.New(slog.DiscardHandler)
	o.Files.TriggerInterval = 0
	source, err := discovery.NewSource(files, discovery.Filter{})
	if err != nil {
		return err
	}
	t, err := openTable(data)
	if err != nil {
		return err
	}
	pool := memory.NewPool(o.Service)
	_, err = worker.Work(ctx, worker.Config{
		Options: o, Pool: pool, Source: source, SourceName: source.Root(), Table: t, Log: log,
		NewLoader: func(progress func(int64)) (batch.FileLoader, error) {
			return batch.New(batch.Config{Options: o, Pool: pool, Source: files, Data: data, Schemas: stores.Sub(data, "_state"), Log: log, Progress: progress})
		},
	}, w.queue)
	return err
}

// request spends half the round trip on the way there and half on the way back.
func (w *crowdWorker) request(_ context.Context, r stores.Request, do func() error) error {
	time.Sleep(roundTrip / 2)
	err := do()
	time.Sleep(roundTrip / 2)
	if r.Op == stores.OpCreate && strings.HasPrefix(r.Key, "_delta_log/") && strings.HasSuffix(r.Key, ".json") {
		w.mu.Lock()
		defer w.mu.Unlock()
		if err == nil {
			w.commits = append(w.commits, time.Now())
		} else {
			w.lost++
		}
	}
	return err
}

func reportCrowd(all []*crowdWorker, start time.Time) {
	var commits, lost int
	var longest time.Duration
	for _, w := range all {
		commits, lost = commits+len(w.commits), lost+w.lost
		last := start
		for _, at := range w.commits {
			longest, last = max(longest, at.Sub(last)), at
		}
	}
	fewest := slices.MinFunc(all, func(a, b *crowdWorker) int { return cmp.Compare(len(a.commits), len(b.commits)) })
	fmt.Printf("  %d commits and %d lost races in %.0f s\n", commits, lost, time.Since(start).Seconds())
	atLeast("commits of the worker with the fewest", float64(len(fewest.commits)), 2, "")
	atMost("longest that a worker went without a commit", longest.Seconds(), 60, " s")
}
