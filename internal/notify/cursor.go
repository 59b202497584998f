package notify

import (
	"context"
	"iter"
	"time"

	"github.com/silt/silt/internal/state"
	"github.com/silt/silt/internal/table"
)

// headLifetime is how long a listing reads one head's ledger. A long one moves on to the newest, whose runs can't have been cleaned away.
const headLifetime = time.Minute

// cursor finds the ledger entries of URLs that are asked for in order: the ledger's side of a merge join.
type cursor struct {
	table  *table.Table
	prefix string
	// last is the URL before any that will be asked for.
	last string

	opened time.Time
	next   func() (state.Entry, error, bool)
	stop   func()
	entry  state.Entry
	more   bool
}

// find returns the zero Entry for a URL that has none.
func (c *cursor) find(ctx context.Context, url string) (state.Entry, error) {
	if time.Since(c.opened) > headLifetime {
		c.close()
		head, err := c.table.Head(ctx)
		if err != nil {
			return state.Entry{}, err
		}
		c.next, c.stop = iter.Pull2(head.Scan(ctx, c.prefix, c.last))
		c.opened, c.entry, c.more = time.Now(), state.Entry{}, true
	}
	c.last = url
	for c.more && c.entry.URL < url {
		var err error
		if c.entry, err, c.more = c.next(); err != nil {
			return state.Entry{}, err
		}
	}
	if c.entry.URL != url {
		return state.Entry{}, nil
	}
	return c.entry, nil
}

func (c *cursor) close() {
	if c.stop != nil {
		c.stop()
	}
}
