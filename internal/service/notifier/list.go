package notifier

import (
	"cmp"
	"context"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
)

// shortestPause keeps a trigger interval of zero from listing without rest.
const shortestPause = 10 * time.Millisecond

// pass is one listing and what it found.
type pass struct {
	listed
	// single is a listing that no other follows.
	single bool
	// settling is nil in a single listing.
	settling *settling
	// young are the files that are looked at again at quietAt, to see if they are finished.
	young   []candidate
	quietAt time.Time
	markers *discovery.Markers
	// gap is set once the listing has left out something that the next one must see.
	gap bool

	// retryIn is set if files were held back, and overflowed if that was for want of room to remember them.
	retryIn    time.Duration
	overflowed bool

	loaded, outstanding, outstandingBytes int64
	passedOver                            map[discovery.Reason]int64
	strays                                []string
}

// keepListing lists at once, for what arrived while nothing was running. It then
// lists on every trigger or, where notifications find the files, on every backfill.
func (n *Notifier) keepListing(ctx context.Context) error {
	plan := incremental{Mode: n.Files.UseIncrementalListing, SweepEvery: n.sweepEvery()}
	every := n.Files.TriggerInterval
	if n.Notifications != nil {
		plan.Mode, every = "false", cmp.Or(n.Files.BackfillInterval, outage.Forever)
	}
	unsettled := &settling{}
	n.follow(ctx)
	var sweepAfter time.Time
	for {
		var p *pass
		began := time.Now()
		err := n.Outage.Do(ctx, telemetry.Listing, func() error {
			unsettled.nextListing()
			if p = (&pass{listed: listed{After: plan.After()}, settling: unsettled}); p.After == "" {
				// This listing sends the files of overdue parcels again, if they are still there.
				n.parcels.drop(func(sent parcel) bool { return !n.recent.has(sent.last) })
			}
			return n.list(ctx, p)
		})
		if err != nil {
			return err
		}
		if plan.Record(p.listed); p.overflowed {
			plan.Sweep()
		}
		pause := min(every-time.Since(began), cmp.Or(p.retryIn, every))
		if p.After == "" {
			// However many files are overdue, listing for them gets at most a tenth of the time.
			sweepAfter = time.Now().Add(max(firstWaitIfEmpty, 10*time.Since(began)))
		}
		overdue, err := n.rest(ctx, max(pause, shortestPause), sweepAfter)
		if err != nil {
			return err
		}
		if overdue {
			plan.Sweep()
		}
	}
}

// list joins one listing with the ledger, and publishes what that lacks.
func (n *Notifier) list(ctx context.Context, p *pass) (err error) {
	ctx, span := n.Telemetry.Start(ctx, "list")
	defer func() { span.Count("files", int64(p.Files)); span.End(err) }()
	ledger := &join{notifier: n}
	p.passedOver, p.markers = map[discovery.Reason]int64{}, n.Source.Markers()

	var due []candidate
	for f, err := range listing.Heeded(ctx, n.Source, p.After, p.passOver) {
		if err != nil {
			return err
		}
		entry, err := ledger.find(ctx, f.URL)
		if err != nil {
			return err
		}
		// Only a file that is due costs a request for its marker.
		if n.isDue(p, f, entry, ledger.stray(f)) {
			if waits, err := p.markers.Waits(ctx, f.Key); err != nil {
				return err
			} else if waits {
				p.passOver(discovery.Waiting)
			} else if n.admit(p, f, entry) {
				due = append(due, newCandidate(f, entry))
				p.FirstNew = cmp.Or(p.FirstNew, f.Key)
			}
		}
		// An incremental listing must start before any file that was held back.
		if p.Files++; p.retryIn == 0 && !p.gap {
			p.Last = f.Key
		}
		if len(due) == 2*filesInMessage {
			if err := n.publish(ctx, due, !p.single); err != nil {
				return err
			}
			due = due[:0]
		}
	}
	if err := n.publish(ctx, due, !p.single); err != nil {
		return err
	}
	if due, err = n.awaitYoung(ctx, p); err != nil {
		return err
	}
	if err := n.publish(ctx, due, !p.single); err != nil {
		return err
	}
	n.record(ctx, p)
	return nil
}

func (p *pass) passOver(why discovery.Reason) {
	p.passedOver[why]++
	p.gap = p.gap || why == discovery.Unlistable || why == discovery.Waiting
}

// headLifetime is how long a listing reads one head's ledger. A long one moves on to the newest, whose runs can't have been cleaned away.
const headLifetime = time.Minute

// join finds the ledger entries of URLs that are asked for in order.
type join struct {
	notifier *Notifier
	stray    func(discovery.File) bool
	opened   time.Time
	next     func(context.Context, string) (state.Entry, error)
}

func (j *join) find(ctx context.Context, url string) (state.Entry, error) {
	if time.Since(j.opened) > headLifetime {
		head, err := j.notifier.Table.Head(ctx)
		if err != nil {
			return state.Entry{}, err
		}
		j.opened, j.next, j.stray = time.Now(), head.Join(), j.notifier.strayAt(head)
	}
	return j.next(ctx, url)
}

// isDue reports whether a listed file needs a worker, and counts it if not.
func (n *Notifier) isDue(p *pass, f discovery.File, entry state.Entry, stray bool) bool {
	if Judge(f, entry, n.Files.OnOverwrite) == Known {
		// A file with bytes but no record, such as a header alone, has been read too.
		if entry.LoadedVersion != "" || f.Size > 0 && entry.State == state.Skipped && entry.Reason == string(discovery.Empty) {
			p.loaded++
		} else if f.Size == 0 {
			p.passedOver[discovery.Empty]++
		}
		if !p.single {
			n.recent.forget(f.URL)
		}
		return false
	}
	if stray {
		if p.passedOver[discovery.OtherFormat]++; len(p.strays) < mostStraysNamed {
			p.strays = append(p.strays, f.URL)
		}
		return false
	}
	return true
}

// admit reports whether a file that is due is to be sent now.
func (n *Notifier) admit(p *pass, f discovery.File, entry state.Entry) bool {
	c := newCandidate(f, entry)
	if c.awaited() {
		p.outstanding, p.outstandingBytes = p.outstanding+1, p.outstandingBytes+f.Size
	}
	if n.recent != nil && n.recent.has(c) || n.holdsBack(p, c) {
		return false
	}
	if !p.single && n.recent.size() >= maxRecent && !n.recent.knows(f.URL) {
		p.overflowed, p.retryIn = true, max(p.retryIn, n.Files.TriggerInterval, time.Second)
		return false
	}
	return true
}

func (n *Notifier) record(ctx context.Context, p *pass) {
	n.warnOfNewStrays(p)
	if p.After != "" {
		files, bytes := n.parcels.size()
		n.showOutstanding(ctx, max(files, p.outstanding), max(bytes, p.outstandingBytes))
		return
	}
	n.showOutstanding(ctx, p.outstanding, p.outstandingBytes)
	n.mu.Lock()
	defer n.mu.Unlock()
	// Every full listing passes over the same files again, so only a rise is news.
	if waiting := p.passedOver[discovery.Waiting]; waiting > 0 && n.counts.PassedOver[discovery.Waiting] == 0 && !p.single {
		n.Log.Info("Some files wait for their folder's marker.", "files", waiting, "marker", n.Files.WaitFor)
	}
	for why, count := range p.passedOver {
		n.Telemetry.Skipped(ctx, string(why), count-n.counts.PassedOver[why])
	}
	n.counts.AlreadyLoaded, n.counts.PassedOver = p.loaded, p.passedOver
}
