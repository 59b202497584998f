package notifier

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"sort"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
)

// ShortestPause keeps a trigger interval of zero from listing without rest.
const ShortestPause = 10 * time.Millisecond

// ListEvery is how often a source is listed: on every trigger or, where notifications find the files, on every backfill.
func ListEvery(files options.Files, byEvents bool) time.Duration {
	if byEvents {
		return cmp.Or(files.BackfillInterval, outage.Forever)
	}
	return files.TriggerInterval
}

// survey is one listing and what it found.
type survey struct {
	listed
	// single is a listing that no other follows.
	single bool
	// shared, if set, is a listing that was made for several tables.
	shared *Listing
	// pausedAt is the last key that was looked at before the latest wait for room.
	pausedAt string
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

	// loaded counts the files that the table has already, and outstanding those that wait only for a worker.
	loaded, outstanding, outstandingBytes int64
	passedOver                            map[discovery.Reason]int64
	strays                                []string
	// unloaded counts the files that the ledger lacks, whether or not they were sent.
	unloaded int64
}

// keepListing lists at once, for what arrived while nothing was running, and then as often as ListEvery says.
func (n *Notifier) keepListing(ctx context.Context) error {
	plan := incremental{Mode: n.Files.UseIncrementalListing, SweepEvery: n.sweepEvery()}
	every := ListEvery(n.Files, n.byEvents())
	if n.byEvents() {
		plan.Mode = "false"
	}
	unsettled := &settling{}
	n.follow(ctx)
	var sweepAfter time.Time
	for {
		var s *survey
		began := time.Now()
		err := n.Outage.Do(ctx, telemetry.Listing, func() error {
			unsettled.nextListing()
			s = &survey{listed: listed{After: plan.After()}, settling: unsettled}
			return n.list(ctx, s)
		})
		if err != nil {
			return err
		}
		if plan.Record(s.listed); s.overflowed {
			plan.Sweep()
		}
		pause := min(every-time.Since(began), cmp.Or(s.retryIn, every))
		if s.After == "" {
			// However many files are overdue, listing for them gets at most a tenth of the time.
			sweepAfter = time.Now().Add(max(firstWaitIfEmpty, 10*time.Since(began)))
		}
		overdue, err := n.rest(ctx, max(pause, ShortestPause), sweepAfter)
		if err != nil {
			return err
		}
		if overdue {
			plan.Sweep()
		}
	}
}

// list joins one listing with the ledger, and publishes what that lacks.
func (n *Notifier) list(ctx context.Context, s *survey) (err error) {
	ctx, span := n.Telemetry.Start(ctx, "list")
	defer func() { span.Count("files", int64(s.Files)); span.End(err) }()
	s.passedOver, s.markers, s.pausedAt = map[discovery.Reason]int64{}, n.Source.Markers(), s.After
	if s.shared != nil {
		maps.Copy(s.passedOver, s.shared.PassedOver)
	}
	if !s.single && s.After == "" {
		// This listing sends the files of overdue parcels again, if they are still there.
		n.parcels.drop(func(sent parcel) bool { return !n.recent.has(sent.last) })
	}
	if n.Among != nil && (s.shared == nil || !s.shared.Whole) {
		n.Among.Missed.Store(false)
	}
	for paused := true; paused; {
		if paused, err = n.listStretch(ctx, s); err != nil {
			return err
		}
	}
	due, err := n.awaitYoung(ctx, s)
	if err != nil {
		return err
	}
	if err := n.publish(ctx, due, !s.single); err != nil {
		return err
	}
	n.record(ctx, s)
	return nil
}

// listStretch lists to the end or, among many notifiers, until the workers have no room for more. It then holds nothing while it waits.
func (n *Notifier) listStretch(ctx context.Context, s *survey) (paused bool, err error) {
	allowed, leave, err := n.enter(ctx, s)
	if err != nil {
		return false, err
	}
	defer leave()
	ledger := &join{notifier: n}
	var due []candidate
	var dueBytes int64
	for f, err := range n.filesOf(ctx, s) {
		if err != nil {
			return false, err
		}
		entry, err := ledger.find(ctx, f.URL)
		if err != nil {
			return false, err
		}
		// Only a file that is due costs a request for its marker.
		if n.isDue(s, f, entry, ledger.stray(f)) {
			s.unloaded++
			if waits, err := s.markers.Waits(ctx, f.Key); err != nil {
				return false, err
			} else if waits {
				s.passOver(discovery.Waiting)
			} else if n.admit(s, f, entry) {
				due, dueBytes = append(due, newCandidate(f, entry)), dueBytes+f.Size
				s.FirstNew = cmp.Or(s.FirstNew, f.Key)
			}
		}
		// An incremental listing must start before any file that was held back.
		if s.Files++; s.retryIn == 0 && !s.gap {
			s.Last = f.Key
		}
		if len(due) >= allowed.files || dueBytes >= allowed.bytes {
			if err := n.publish(ctx, due, !s.single); err != nil {
				return false, err
			}
			if due, dueBytes, s.pausedAt = due[:0], 0, f.Key; !n.hasRoom() {
				return true, nil
			}
		}
	}
	return false, n.publish(ctx, due, !s.single)
}

// filesOf yields the rest of a listing's files.
func (n *Notifier) filesOf(ctx context.Context, s *survey) iter.Seq2[discovery.File, error] {
	switch {
	case s.shared == nil || s.shared.PassedOver == nil:
		return listing.Heeded(ctx, n.Source, s.pausedAt, s.passOver)
	case !s.shared.Whole:
		return listing.Heeded(ctx, n.Source, s.pausedAt, nil)
	}
	files := s.shared.Files
	return each.Of(files[sort.Search(len(files), func(i int) bool { return files[i].Key > s.pausedAt }):])
}

func (s *survey) passOver(why discovery.Reason) {
	s.passedOver[why]++
	s.gap = s.gap || why == discovery.Unlistable || why == discovery.Waiting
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
func (n *Notifier) isDue(s *survey, f discovery.File, entry state.Entry, stray bool) bool {
	if Judge(f, entry, n.Files.OnOverwrite) == Known {
		// A file with bytes but no record, such as a header alone, has been read too.
		if entry.LoadedVersion != "" || f.Size > 0 && entry.State == state.Skipped && entry.Reason == string(discovery.Empty) {
			s.loaded++
		} else if entry.State == state.Unloaded {
			s.passedOver[discovery.Unloaded]++
		} else if f.Size == 0 {
			s.passedOver[discovery.Empty]++
		}
		if !s.single {
			n.recent.forget(f.URL)
		}
		return false
	}
	if stray {
		if s.passedOver[discovery.OtherFormat]++; len(s.strays) < mostStraysNamed {
			s.strays = append(s.strays, f.URL)
		}
		return false
	}
	return true
}

// admit reports whether a file that is due is to be sent now.
func (n *Notifier) admit(s *survey, f discovery.File, entry state.Entry) bool {
	c := newCandidate(f, entry)
	if c.awaited() {
		s.outstanding, s.outstandingBytes = s.outstanding+1, s.outstandingBytes+f.Size
	}
	if n.recent != nil && n.recent.has(c) || n.holdsBack(s, c) {
		return false
	}
	if !s.single && n.recent.size() >= maxRecent && !n.recent.knows(f.URL) {
		s.overflowed, s.retryIn = true, max(s.retryIn, n.Files.TriggerInterval, time.Second)
		return false
	}
	return true
}

func (n *Notifier) record(ctx context.Context, s *survey) {
	n.warnOfNewStrays(s)
	if s.After != "" {
		files, bytes := n.parcels.size()
		n.showOutstanding(ctx, max(files, s.outstanding), max(bytes, s.outstandingBytes))
		return
	}
	n.showOutstanding(ctx, s.outstanding, s.outstandingBytes)
	n.mu.Lock()
	defer n.mu.Unlock()
	// Every full listing passes over the same files again, so only a rise is news.
	if waiting := s.passedOver[discovery.Waiting]; waiting > 0 && n.counts.PassedOver[discovery.Waiting] == 0 && !s.single {
		n.Log.Info("Some files wait for their folder's marker.", "files", waiting, "marker", n.Files.WaitFor)
	}
	for why, count := range s.passedOver {
		n.Telemetry.Skipped(ctx, string(why), count-n.counts.PassedOver[why])
	}
	n.counts.AlreadyLoaded, n.counts.PassedOver = s.loaded, s.passedOver
}
