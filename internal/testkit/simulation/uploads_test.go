package simulation

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/notification"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/message"
	"github.com/silt/silt/state"
)

// upload is one version of a source file.
type upload struct {
	key, version string
	// ids are those of the records that are to reach the table, and leftOut has the others.
	ids     []string
	leftOut map[string]fate
	// damaged is cut short, and withdrawn was deleted by its owner.
	damaged, withdrawn bool
	// reads counts the batches that have had it, of which the first began at firstRead.
	reads     int
	firstRead time.Time
	// unloadedAt is zero unless it is to stay out of the table.
	unloadedAt time.Time
}

func (u *upload) unloaded() bool { return !u.unloadedAt.IsZero() }

func (t *truth) unloads(glob string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unloading = append(t.unloading, glob)
}

// noteUnloaded checks that an unload took whole files that it was asked to, and notes the versions that must now stay out:
// those that it took, and a later one that the ledger had seen.
func (t *truth) noteUnloaded(who string, before map[string]int) {
	ledger := t.ledger()
	for key, versions := range t.uploads {
		had := func(u *upload) bool { return before[u.ids[0]] > 0 }
		lostRows := slices.ContainsFunc(versions, func(u *upload) bool { return had(u) && !t.has(u) })
		asked := slices.ContainsFunc(t.unloading, func(glob string) bool {
			matches, _ := path.Match(glob, key)
			return matches || path.Dir(key) == glob
		})
		e := ledger[t.source.URL(key)]
		if isOut := e.State == state.Unloaded; lostRows && !isOut || isOut && (!asked || slices.ContainsFunc(versions, t.has)) {
			t.failf("%s left %s %s (asked for: %v, lost rows: %v)", who, key, e.State, asked, lostRows)
		}
		for _, u := range versions {
			if e.State == state.Unloaded && !u.unloaded() && (had(u) || u.version == e.Version) {
				u.unloadedAt = time.Now()
			}
		}
	}
}

// ledger has each upload's entry by its URL. It is empty if it can't be read, and then excuses nothing.
func (t *truth) ledger() map[string]state.Entry {
	head, err := t.observe(t.data, t.state).Head(context.Background())
	if err != nil {
		return nil
	}
	var urls []string
	for key := range t.uploads {
		urls = append(urls, t.source.URL(key))
	}
	found, _ := head.Lookup(context.Background(), urls)
	return found
}

func (t *truth) upload(key, version string) *upload {
	at := slices.IndexFunc(t.uploads[key], func(u *upload) bool { return u.version == version })
	return t.uploads[key][at]
}

func (t *truth) has(u *upload) bool { return t.rows[u.ids[0]] > 0 }

// owed reports whether an upload still has to reach the table.
func (t *truth) owed(u *upload) bool {
	versions := t.uploads[u.key]
	if u.damaged || u.withdrawn || u.unloaded() || t.has(u) || u != versions[len(versions)-1] || t.failedAsTooSlow(u) {
		return false
	}
	return t.options.Files.OnOverwrite != options.OverwriteIgnore || !slices.ContainsFunc(versions, t.has)
}

// failedAsTooSlow excuses a sound file that the ledger has as failed, if three batches with it may each have slept through a night.
func (t *truth) failedAsTooSlow(u *upload) bool {
	const tries, night = 3, 24 * time.Hour
	if u.reads < tries || time.Since(u.firstRead) < (tries-1)*night {
		return false
	}
	e := t.ledger()[t.source.URL(u.key)]
	return e.State == state.Failed && e.Version == u.version && strings.Contains(e.Reason, "took too long")
}

func (t *truth) acknowledged(who string, messages []queue.Message) {
	source, _ := discovery.NewSource(t.source, discovery.Filter{})
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range messages {
		sent, err := message.Decode(m.Body)
		if err != nil {
			sent.Files, _ = notification.Files(context.Background(), source, m.Body, nil)
		}
		for _, f := range sent.Files {
			if u := t.upload(f.Key, f.Version); t.owed(u) {
				t.failf("%s acknowledged %s, which is not in the table", who, u.ids[0])
			}
		}
	}
}

// outstanding names the uploads that still have to reach the table.
func (t *truth) outstanding() (ids []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, versions := range t.uploads {
		if u := versions[len(versions)-1]; t.owed(u) {
			ids = append(ids, u.ids[0])
		}
	}
	return ids
}
