package listing

import (
	"context"
	"sync"
)

const (
	// parallelism is how many folders are listed ahead of their turn, across all levels.
	parallelism = 16
	// pagesAhead is how far each may run before its turn comes, which bounds a listing's memory.
	pagesAhead = 8
)

// lookAhead walks the folders of one level side by side, and emits what they hold in order.
type lookAhead struct {
	*walker
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	out     emit
	waiting []*branch
}

// branch is a folder that is being walked, and the objects that follow it at its level.
type branch struct {
	pages chan []entry
	// err is set before pages is closed.
	err  error
	next []entry
}

func (w *walker) lookAhead(ctx context.Context, out emit) *lookAhead {
	ctx, cancel := context.WithCancel(ctx)
	return &lookAhead{walker: w, ctx: ctx, cancel: cancel, out: out}
}

func (l *lookAhead) object(o entry) error {
	if len(l.waiting) == 0 {
		return l.out(o)
	}
	last := l.waiting[len(l.waiting)-1]
	if last.next = append(last.next, o); len(last.next) < page {
		return nil
	}
	return l.flush(0)
}

// folder never waits for a slot that another level holds: with none to be had, it walks the folder itself.
func (l *lookAhead) folder(prefix, after string) error {
	for {
		select {
		case l.slots <- struct{}{}:
			l.start(prefix, after)
			return nil
		default:
		}
		if len(l.waiting) == 0 {
			return l.walk(l.ctx, prefix, after, l.out)
		}
		if err := l.flush(len(l.waiting) - 1); err != nil {
			return err
		}
	}
}

func (l *lookAhead) start(prefix, after string) {
	b := &branch{pages: make(chan []entry, pagesAhead)}
	l.waiting = append(l.waiting, b)
	l.running.Go(func() {
		defer close(b.pages)
		var objects []entry
		send := func() error {
			select {
			case b.pages <- objects:
				objects = nil
				return nil
			case <-l.ctx.Done():
				return l.ctx.Err()
			}
		}
		b.err = l.walk(l.ctx, prefix, after, func(o entry) error {
			if objects = append(objects, o); len(objects) < page {
				return nil
			}
			return send()
		})
		if b.err == nil {
			b.err = send()
		}
	})
}

// flush emits the waiting folders but for the last few.
func (l *lookAhead) flush(keep int) error {
	for len(l.waiting) > keep {
		b := l.waiting[0]
		for objects := range b.pages {
			if err := l.emitAll(objects); err != nil {
				return err
			}
		}
		if b.err != nil {
			return b.err
		}
		if err := l.emitAll(b.next); err != nil {
			return err
		}
		l.waiting = l.waiting[1:]
		<-l.slots
	}
	return nil
}

func (l *lookAhead) emitAll(objects []entry) error {
	for _, o := range objects {
		if err := l.out(o); err != nil {
			return err
		}
	}
	return nil
}

// stop ends the walks that are left. There are some only when the whole listing is ending, so their slots stay taken.
func (l *lookAhead) stop() {
	l.cancel()
	l.running.Wait()
}
