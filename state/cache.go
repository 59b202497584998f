package state

import "sync"

// Cache is the memory that any number of ledgers share. It is safe for concurrent use.
//
// It keeps the indexes of the runs' parts. Once full it admits no more, because a look-up
// of random names goes through all of them in turn, and would evict each just before its use.
type Cache struct {
	// partBytes and partRows bound a part, which is built in memory.
	partBytes, partRows int
	// readAhead is fetched beyond a row group by each run that is read in order.
	readAhead int64

	mu      sync.Mutex
	indexes map[cacheKey]index
	free    int
}

type cacheKey struct{ root, part string }

// NewCache returns a cache that holds up to so many bytes, and that sizes its ledgers' buffers to match.
// It never holds more than 96 MiB, which serves about 20 million entries.
func NewCache(bytes int64) *Cache {
	return &Cache{
		partBytes: int(min(bytes/7, 16<<20)), partRows: int(min(bytes/256, 1<<18)), readAhead: min(bytes/64, 1<<20),
		indexes: map[cacheKey]index{}, free: int(min(bytes, 96<<20)),
	}
}

func (c *Cache) get(key cacheKey) (index, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.indexes[key]
	return cached, ok
}

func (c *Cache) put(key cacheKey, i index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.indexes[key]; !ok && len(i.data) <= c.free {
		c.indexes[key], c.free = i, c.free-len(i.data)
	}
}

// Retain lets go of what is cached for any other runs of this ledger than these.
func (l *Ledger) Retain(runs []Run) {
	keep, c := Keys(runs), l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, i := range c.indexes {
		if key.root == l.root && !keep[key.part] {
			delete(c.indexes, key)
			c.free += len(i.data)
		}
	}
}
