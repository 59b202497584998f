package message

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/notification"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
)

// remindEvery spaces the repeats of a warning about a fault that lasts.
const remindEvery = time.Minute

// Event is a queue's message, and the source's input files that it names.
type Event struct {
	queue.Message
	Files []discovery.File
	Trace string
	// FromNotifier tells a notifier's message from a bucket's own event.
	FromNotifier bool
	// Left reports that the message asks for work that this process will not do. It must stay in the queue for one that will.
	Left bool
	// Shares takes the place of Files in a process of many tables.
	Shares []Share
}

// Share is the files of an event that go to one table.
type Share struct {
	// Entry and Route say which table, as package pipelines does.
	Entry, Route string
	Files        []discovery.File
}

// Reader reads a notifier's messages and a bucket's events alike.
type Reader struct {
	source    *discovery.Source
	target    Target
	log       *slog.Logger
	telemetry *telemetry.Recorder

	served            atomic.Bool
	leaving, dropping rate.Sometimes
}

// NewReader returns a reader for a process that loads one source into one pipeline of a table.
func NewReader(source *discovery.Source, t *table.Table, log *slog.Logger, recorder *telemetry.Recorder) *Reader {
	return &Reader{
		source: source, target: TargetOf(t), log: log, telemetry: recorder,
		leaving: rate.Sometimes{Interval: remindEvery}, dropping: rate.Sometimes{Interval: remindEvery},
	}
}

// TargetOf is NewTarget for a table that is open.
func TargetOf(t *table.Table) Target { return NewTarget(t.URL(), t.Pipeline) }

// NewTarget spells a table's URL as JSON can carry it.
func NewTarget(url, pipeline string) Target {
	return Target{Table: strings.ToValidUTF8(url, "?"), Pipeline: pipeline}
}

// Served reports whether any message so far has named a file for this process.
func (r *Reader) Served() bool { return r.served.Load() }

// Read returns the messages that it could read, as ReadAll does.
func (r *Reader) Read(ctx context.Context, messages []queue.Message) []Event {
	events := ReadAll(ctx, messages, r.read, r.log, r.telemetry)
	var dropped *refusedFile
	for i := range events {
		if refused := r.filter(ctx, &events[i]); refused != nil {
			dropped = refused
		}
	}
	// A bucket announces everything in it, so dropping some events is usual.
	if dropped != nil && !r.Served() {
		r.dropping.Do(func() {
			r.log.Warn("Every event so far has named a file outside SOURCE or its filters, and has been dropped. Check SOURCE, the filters and the queue.",
				"file", dropped.url, "reason", dropped.why, "source", r.source.Root())
		})
	}
	return events
}

// ReadAll returns the messages that read could read. The others must not be acknowledged: they come
// back when their lease ends, and those that can never be read end in the dead-letter queue.
func ReadAll(ctx context.Context, messages []queue.Message, read func(context.Context, queue.Message) (Event, error), log *slog.Logger, recorder *telemetry.Recorder) []Event {
	type reading struct {
		event Event
		err   error
	}
	readings := each.All(stores.Requests, messages, func(m queue.Message) reading {
		event, err := read(ctx, m)
		return reading{event, err}
	})
	readable := make([]Event, 0, len(messages))
	for i, r := range readings {
		switch err := r.err; {
		case err == nil:
			readable = append(readable, r.event)
		case errors.Is(err, notification.ErrUnreadable), errors.Is(err, errBadMessage):
			recorder.Add(ctx, telemetry.UnreadableMessages, 1)
			log.Error("A message can't be read, and is left for the dead-letter queue.", "id", messages[i].ID, "error", err)
		case ctx.Err() == nil:
			log.Warn("The store would not describe an event's file, so the event is left to come back.", "id", messages[i].ID, "error", err)
		}
	}
	return readable
}

func (r *Reader) read(ctx context.Context, m queue.Message) (Event, error) {
	message, err := Decode(m.Body)
	if errors.Is(err, ErrNotMessage) {
		files, err := notification.Files(ctx, r.source, m.Body, m.Attributes)
		return Event{Message: m, Files: files}, err
	}
	e := Event{Message: m, Files: message.Files, Trace: message.Trace, FromNotifier: true}
	// The first release's messages name no target.
	if to := message.Target; to != (Target{}) && to != r.target {
		e.Files = nil
		r.leave(ctx, &e, "A message is for another table or pipeline, and is left in the queue. Give the notifier and its workers the same TABLE and --pipeline.",
			slog.String("message_table", to.Table), slog.String("message_pipeline", to.Pipeline),
			slog.String("table", r.target.Table), slog.String("pipeline", r.target.Pipeline))
	}
	return e, err
}

// refusedFile is a file that a process with another SOURCE or other filters would load.
type refusedFile struct {
	url string
	why discovery.Reason
}

// filter takes the files that are not input out of an event. It returns one that was refused, if the event is a bucket's.
func (r *Reader) filter(ctx context.Context, e *Event) (refused *refusedFile) {
	e.Files = slices.DeleteFunc(e.Files, func(f discovery.File) bool {
		why := r.source.Check(f)
		if r.source.Heeds(why) {
			return false
		}
		if ByChoice(why) && !strings.HasPrefix(f.URL, r.target.Table) {
			refused = &refusedFile{f.URL, why}
		}
		r.telemetry.Skipped(ctx, string(why), 1)
		return true
	})
	for i := range e.Files {
		e.Files[i].Key, _ = r.source.Key(e.Files[i].URL)
		r.served.Store(true)
	}
	if refused == nil || !e.FromNotifier {
		return refused
	}
	r.leave(ctx, e, "A message names files outside SOURCE or its filters, and is left in the queue. "+
		"Give the notifier and its workers the same SOURCE and filters, and each source its own queue.",
		slog.String("file", refused.url), slog.String("reason", string(refused.why)), slog.String("source", r.source.Root()))
	return nil
}

func (r *Reader) leave(ctx context.Context, e *Event, warning string, facts ...slog.Attr) {
	e.Left = true
	r.telemetry.Add(ctx, telemetry.LeftMessages, 1)
	r.leaving.Do(func() { r.log.LogAttrs(ctx, slog.LevelWarn, warning, facts...) })
}

// ByChoice reports whether SOURCE or a filter is the cause, so that a process with others could take the file.
func ByChoice(r discovery.Reason) bool {
	return r == discovery.Outside || r == discovery.GlobFilter || r == discovery.ExcludeGlob || r == discovery.PathPattern || r == discovery.OutOfTime
}
