package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// fault is what can go wrong with one call.
type fault string

const (
	none fault = ""
	// refused fails without effect, and lostReply fails after taking effect.
	refused   fault = "refused"
	lostReply fault = "lost reply"
	// resent takes effect, and is then sent again by a driver that heard nothing.
	resent fault = "resent"
	// late fails, and takes effect some time afterwards.
	late        fault = "late"
	crashBefore fault = "crash before"
	crashAfter  fault = "crash after"
	// slow delays the call for seconds. A stall freezes the whole process until the next day is under way.
	slow        fault = "slow"
	stallBefore fault = "stall before"
	stallAfter  fault = "stall after"
	stopped     fault = "stopped"
)

var faults = []fault{refused, lostReply, resent, late, crashBefore, crashAfter, slow, slow, stallBefore, stallAfter, stopped}

// climate chooses one world's faults. Some worlds have few kinds, because crashes and errors
// end the very calls that would otherwise wait long enough to be overtaken.
func climate(random *rand.Rand) func(call, *rand.Rand) fault {
	rate := pick(random, 0.01, 0.02, 0.04)
	kinds := pick(random, faults, faults, faults, []fault{slow}, []fault{stallBefore, stallAfter})
	return func(c call, dice *rand.Rand) fault {
		if roll := dice.Float64(); roll < rate || c.decisive && roll < 8*rate {
			return pick(dice, kinds...)
		}
		return none
	}
}

var errInjected = errors.New("503, as the seed chose")

// process is one life of a program, with its own faulty view of the world.
type process struct {
	*world
	name string
	// ctx ends when the process is asked to stop. life ends when it is killed, and nothing that it does counts after that.
	ctx, life  context.Context
	stop, kill context.CancelFunc
	// frozenUntil is in Unix nanoseconds.
	frozenUntil atomic.Int64
	// hindrances counts the faults under way that keep it from extending leases, and lastHindered is when one last ended.
	hindrances, lastHindered atomic.Int64

	pool                *memory.Pool
	source, data, state storage.Store
	work, events        queue.Queue
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, name: name, pool: memory.NewPool(w.options.Service)}
	if size := w.largeFile; size > 0 {
		// The world's tiny files are then read in parts, and their rows go out early.
		p.pool.PartBytes, p.pool.BufferBytes, p.pool.PageBytes = int64(size/2), size, size
	}
	p.life, p.kill = context.WithCancel(w.ctx)
	p.ctx, p.stop = context.WithCancel(p.life)
	p.source, p.data, p.state = partedSource{p.view("source", w.source), w}, p.view("table", w.data), p.view("state", w.state)
	p.work, p.events = faultyQueue{w.work, p, "work"}, faultyQueue{w.events, p, "events"}
	return p
}

func (p *process) view(name string, store storage.Store) storage.Store {
	return stores.Intercept(store, func(ctx context.Context, r stores.Request, do func() error) error {
		call := call{what: name + " " + string(r.Op) + " " + r.Key, repeatable: r.Op == stores.OpCreate || r.Op == stores.OpDelete}
		if part, ok := ctx.Value(rangeKey{}).(storage.Range); ok && part.Offset > 0 {
			call.what += fmt.Sprint(" from ", part.Offset)
		}
		call.decisive = name == "table" && (r.Op == stores.OpCreate || r.Op == stores.OpWrite)
		return p.call(ctx, call, func() error { return p.truth.watch(p.name, store, r, do) })
	})
}

// rangeKey is the key under which a context carries the range of a read.
type rangeKey struct{}

// partedSource tells the reads of a file's parts apart. They start at one instant, and would otherwise get the same dice.
type partedSource struct {
	storage.Store
	w *world
}

func (s partedSource) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	// A search for a place to cut starts at a round offset, and a part of a text file at the start of a line.
	if step := int64(s.w.largeFile / 2); step > 0 && r.Offset%step != 0 && s.w.options.Format.Name != "parquet" {
		before, _ := stores.ReadRange(ctx, s.w.source, key, storage.Range{Offset: r.Offset - 2, Length: 2})
		if string(before) == ":\n" {
			s.w.count("cut inside a record")
		} else if bytes.HasSuffix(before, []byte("\n")) {
			s.w.count("part of a " + s.w.options.Format.Name + " file")
		}
	}
	return s.Store.Open(context.WithValue(ctx, rangeKey{}, r), key, r)
}

type call struct {
	what       string
	repeatable bool
	// decisive calls are the commits and the files that they add, around which faults are most worth having.
	decisive bool
	// leasing calls are those on which a lease depends.
	leasing bool
}

// call makes one call take time, and lets a fault befall it.
func (p *process) call(ctx context.Context, c call, do func() error) (err error) {
	subject := p.name + ": " + c.what
	dice, f := p.dice(subject), none
	if !p.isCalm() && p.life.Err() == nil {
		f = p.fault(c, dice)
	}
	if f != none {
		p.count(string(f))
		subject += " (" + string(f) + ")"
		if c.leasing || f == stallBefore || f == stallAfter {
			p.hindrances.Add(1)
			defer func() {
				p.lastHindered.Store(time.Now().UnixNano())
				p.hindrances.Add(-1)
			}()
		}
	}
	switch f {
	case crashBefore:
		p.kill()
	case stopped:
		p.stop()
	case stallBefore:
		p.freeze(dice)
	case slow:
		p.pause(p.life, upTo(dice, 20*time.Second))
	}
	if err := p.travel(ctx, dice); err != nil {
		return err
	}
	switch {
	case f == refused:
		err = errInjected
	case f == late && c.repeatable:
		err = errInjected
		delay := upTo(dice, 10*time.Second)
		p.lateRequests.Add(1)
		p.actors.Go(func() {
			defer p.lateRequests.Add(-1)
			p.pause(p.world.ctx, delay)
			p.note(subject, do())
		})
	case f == resent && c.repeatable:
		_ = do()
		p.pause(p.life, upTo(dice, time.Second))
		err = do()
	default:
		err = do()
	}
	p.note(subject, err)
	switch f {
	case lostReply:
		err = errInjected
	case crashAfter:
		p.kill()
	case stallAfter:
		p.freeze(dice)
	}
	if cut := p.travel(ctx, dice); cut != nil {
		return cut
	}
	return err
}

func (p *process) freeze(dice *rand.Rand) {
	p.frozenUntil.Store(p.nextMorning().Add(upTo(dice, dayLength)).UnixNano())
}

// travel is a request's way to the store, or its reply's way back.
func (p *process) travel(ctx context.Context, dice *rand.Rand) error {
	for way := upTo(dice, 30*time.Millisecond); p.pause(p.life, way); {
		frozen := time.Until(time.Unix(0, p.frozenUntil.Load()))
		if frozen <= 0 {
			return ctx.Err()
		}
		select {
		case <-time.After(frozen):
		case <-p.life.Done():
		}
	}
	return p.life.Err()
}
