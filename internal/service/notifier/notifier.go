// Package notifier finds the files that the ledger lacks, by listing or from a
// bucket's events, and tells the workers. It only reads the table.
package notifier

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/message"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
)

// Config is what a Notifier works with.
type Config struct {
	Files  options.Files
	Source *discovery.Source
	Table  *table.Table
	// Queue is nil for a notifier Among many that has its worker in the same process.
	Queue queue.Publisher
	// ToWorkers reports that Queue leads to other processes.
	ToWorkers bool
	// Notifications is where the bucket's events arrive, or nil to find files by listing alone.
	Notifications queue.Receiver
	// Among is set if the notifier is one of many in its process, which then reads the events for all of them.
	Among *Among
	// Stray, if set, returns the test for a file whose name is not of the source's format.
	Stray func(*table.Head) func(discovery.File) bool
	// Queued, if set, hears of each group of files that is sent.
	Queued    func(files, bytes int64)
	Outage    outage.Policy
	Log       *slog.Logger
	Telemetry *telemetry.Recorder
}

// Counts is what a Notifier has done.
type Counts struct {
	Queued int64
	// AlreadyLoaded and PassedOver are as the latest full listing found them.
	AlreadyLoaded int64
	PassedOver    map[discovery.Reason]int64
}

// Notifier publishes the files of one source.
type Notifier struct {
	Config
	once bool
	// recent is nil in a single listing, which can't meet a file twice.
	recent  *recent
	reader  *message.Reader
	parcels parcels
	// followAt is when follow is next due, and queueFailed what it last found.
	followAt    time.Time
	queueFailed bool
	// straysNamed are the URLs of the strays that listings have warned of.
	straysNamed map[string]bool

	mu     sync.Mutex
	counts Counts
}

// New returns a Notifier, which runs by one call: of Once or Watch or, with Config.Among, of OnceAmong or WatchAmong.
func New(c Config) *Notifier {
	return &Notifier{Config: c, reader: message.NewReader(c.Source, c.Table, c.Log, c.Telemetry), parcels: parcels{open: map[string]parcel{}}}
}

// Counts is safe to call at any time.
func (n *Notifier) Counts() Counts {
	n.mu.Lock()
	defer n.mu.Unlock()
	counts := n.counts
	counts.PassedOver = maps.Clone(counts.PassedOver)
	return counts
}

// Listed reports whether a listing has been through the whole source. It is safe to call at any time.
func (n *Notifier) Listed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.counts.PassedOver != nil
}

// Once publishes what is new now.
func (n *Notifier) Once(ctx context.Context) error {
	n.once = true
	if _, err := n.probeQueue(ctx); err != nil {
		return err
	}
	if n.Notifications != nil {
		n.recent = newRecent(n.sweepEvery())
		// The listing finds whatever is left, so events that never stop coming need not be waited out.
		for more, began := true, time.Now(); more && time.Since(began) < time.Minute; {
			var err error
			if more, err = n.forward(ctx, time.Second); err != nil {
				return err
			}
		}
	}
	return n.list(ctx, &survey{single: true})
}

// Watch publishes files as they arrive, until the context ends.
func (n *Notifier) Watch(ctx context.Context) error {
	n.recent = newRecent(n.sweepEvery())
	if n.Notifications == nil {
		return n.keepListing(ctx)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return n.keepListing(ctx) })
	group.Go(func() error { return n.keepForwarding(ctx) })
	return group.Wait()
}

// byEvents reports whether new files are announced, so that listings are only for those that were missed.
func (n *Notifier) byEvents() bool {
	return n.Notifications != nil || n.Among != nil && n.Among.ByEvents
}

// sweepEvery is the longest that a file may stay out of a full listing's sight, or be taken for sent.
func (n *Notifier) sweepEvery() time.Duration { return cmp.Or(n.Files.BackfillInterval, time.Hour) }

const (
	// A message is the unit in which workers share the load, so it holds few enough files to spread a backlog.
	filesInMessage = 500
	bytesInMessage = 256 << 20
)

// publish sends files, and remembers them if asked to.
func (n *Notifier) publish(ctx context.Context, files []candidate, remember bool) error {
	if len(files) == 0 {
		return nil
	}
	var groups [][]discovery.File
	var parcels []parcel
	var total int64
	for rest := files; len(rest) > 0; {
		var group []discovery.File
		var bytes int64
		from := rest
		for len(rest) > 0 && len(group) < min(filesInMessage, n.Files.MaxFilesPerTrigger) && bytes < bytesInMessage {
			group, bytes, rest = append(group, rest[0].File), bytes+rest[0].Size, rest[1:]
		}
		groups, total, parcels = append(groups, group), total+bytes, append(parcels, n.parcelOf(from[:len(group)]))
	}
	if err := n.send(ctx, groups); err != nil {
		return err
	}
	if remember {
		n.recent.add(files)
		for _, p := range slices.DeleteFunc(parcels, func(p parcel) bool { return p.files == 0 }) {
			n.parcels.add(p)
		}
	}
	if n.Queued != nil {
		n.Queued(int64(len(files)), total)
	}
	n.Telemetry.Add(ctx, telemetry.FilesQueued, int64(len(files)))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.counts.Queued += int64(len(files))
	return nil
}

// send makes a message of each group of files.
func (n *Notifier) send(ctx context.Context, groups [][]discovery.File) error {
	var messages []queue.Message
	for _, files := range groups {
		if n.Among != nil && !n.ToWorkers {
			n.Among.Mailbox.Put(files, nil)
			continue
		}
		m := message.Message{Target: message.TargetOf(n.Table), Root: n.Source.Root(), Files: files, Trace: telemetry.Carry(ctx)}
		bodies, err := m.Encode(n.Queue.MaxBody())
		if err != nil {
			return err
		}
		for _, body := range bodies {
			messages = append(messages, queue.Message{Body: body})
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return n.Queue.Publish(ctx, messages...)
}
