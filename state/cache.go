package state

import "sync"

// Cache is the memory that any number of ledgers share. It is safe for concurrent use.
//
// It keeps each part's Bloom filter and footer. Once full it adds no more, and evicts nothing: a look-up of scattered
// URLs visits every part in turn, so evicting the oldest would drop each one just before it is needed again.
type Cache struct {
	// partBytes and partRows bound a part, which is built in memory.
	partBytes, partRows int
	// readAhead is how many bytes past a row group are fetched with it when a run is read in order.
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
		partBytes: int(min(max(bytes/7, 64<<10), 16<<20)), partRows: int(min(max(bytes/256, pageRows), 1<<18)), readAhead: min(bytes/64, 1<<20),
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

// Retain drops this ledger's cached indexes, except those of the given runs.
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
