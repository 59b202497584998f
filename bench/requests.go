package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
)

func init() {
	register("requests", "the S3 and SQS requests of a notifier and a worker, on MinIO and moto", onMinIO(countRequests))
}

// bill counts a pipeline's requests under the names by which AWS charges for them.
type bill struct {
	*rig
	// events is the bucket's queue, reached through no proxy.
	events              queue.Queue
	filesURL, eventsURL string
	uploaded            int

	mu     sync.Mutex
	counts map[string]int
}

func countRequests(ctx context.Context, r *rig) (err error) {
	b := &bill{rig: r, counts: map[string]int{}}
	if b.filesURL, err = r.sqs(ctx); err != nil {
		return err
	}
	if b.eventsURL, err = r.sqs(ctx); err != nil {
		return err
	}
	if b.events, err = cloud.OpenQueue(ctx, b.eventsURL); err != nil {
		return err
	}
	defer b.events.Close()
	for _, url := range []*string{&r.source.Endpoint, &r.table.Endpoint, &b.filesURL, &b.eventsURL} {
		if err := r.reroute(url, b.count); err != nil {
			return err
		}
	}
	notifications := "--notifications=" + b.eventsURL
	for _, p := range []billedPhase{
		{label: "first start, 1,000 files", files: 1000},
		{label: "50 commits of one file", files: 50, worker: []string{"--max-files-per-trigger=1"}},
		{label: "100 files by events", files: 100, notifier: []string{notifications}},
		{label: "10,000 files by listing", files: 10_000},
		{label: "a start with nothing new"},
	} {
		if err := b.load(ctx, p); err != nil {
			return fmt.Errorf("%s: %w", p.label, err)
		}
	}
	return errors.Join(b.wait(ctx, "an idle minute, by events", notifications), b.wait(ctx, "an idle minute, by listing"))
}

func (b *bill) count(w http.ResponseWriter, r *http.Request, server http.Handler) {
	kind := r.Method
	if r.Header.Get("X-Amz-Target") != "" {
		kind = "SQS"
	} else if r.URL.Query().Has("list-type") {
		kind = "LIST"
	}
	b.mu.Lock()
	b.counts[kind]++
	b.mu.Unlock()
	server.ServeHTTP(w, r)
}

// take returns the counts since the last call.
func (b *bill) take() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	counts := b.counts
	b.counts = map[string]int{}
	return counts
}

func (b *bill) print(label string) {
	counts := b.take()
	fmt.Printf("  %-27s", label)
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf(" %s %-6d", kind, counts[kind])
	}
	fmt.Println()
}

// billedPhase uploads files, and runs each program once with these flags.
type billedPhase struct {
	label            string
	files            int
	notifier, worker []string
}

func (b *bill) load(ctx context.Context, p billedPhase) error {
	if err := b.upload(ctx, p.files, p.notifier != nil); err != nil {
		return err
	}
	if err := b.run(ctx, "notifier", nil, append(p.notifier, "--once")); err != nil {
		return err
	}
	var loaded struct{ Files int }
	if err := b.run(ctx, "worker", &loaded, append(p.worker, "--drain")); err != nil {
		return err
	}
	if loaded.Files != p.files {
		return fmt.Errorf("%d files were loaded", loaded.Files)
	}
	b.print(p.label)
	return nil
}

func (b *bill) upload(ctx context.Context, files int, announce bool) error {
	contents, err := b.tiny.contents(files)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, content := range contents {
		key := fileName(b.uploaded)
		b.uploaded++
		group.Go(func() error {
			if err := stores.Put(ctx, b.files, key, content); err != nil || !announce {
				return err
			}
			object, err := b.files.Stat(ctx, key)
			if err != nil {
				return err
			}
			return b.events.Publish(ctx, queue.Message{Body: fmt.Appendf(nil,
				`{"Records":[{"eventSource":"aws:s3","eventName":"ObjectCreated:Put","eventTime":%q,"s3":{"bucket":{"name":%q},"object":{"key":%q,"size":%d,"eTag":%q}}}]}`,
				object.Modified.Format(time.RFC3339), b.source.Name, rigFolder+"/"+key, object.Size, object.Version)})
		})
	}
	return group.Wait()
}

func (b *bill) run(ctx context.Context, name string, result any, flags []string) error {
	cmd, err := b.command(ctx, name, append(flags, "--json", "--queue", b.filesURL)...)
	if err == nil {
		_, err = measure(cmd, result)
	}
	return err
}

// wait counts a minute of both programs running, once their start is over.
func (b *bill) wait(ctx context.Context, label string, notifierFlags ...string) error {
	running, stop := context.WithCancel(ctx)
	group, running := errgroup.WithContext(running)
	for name, flags := range map[string][]string{"notifier": notifierFlags, "worker": nil} {
		group.Go(func() error {
			if err := b.run(running, name, nil, flags); running.Err() == nil {
				return errors.Join(fmt.Errorf("the %s stopped by itself", name), err)
			}
			return nil
		})
	}
	for _, wait := range []time.Duration{20 * time.Second, time.Minute} {
		b.take()
		select {
		case <-time.After(wait):
		case <-running.Done():
		}
	}
	b.print(label)
	stop()
	return errors.Join(group.Wait(), ctx.Err())
}
