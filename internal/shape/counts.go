package shape

// Counts says what became of one file's rows.
type Counts struct {
	// Filtered rows were left out by --where, and Dropped rows by at least one --expect-or-drop.
	Filtered, Dropped int64
	// Deletes are the rows that stay, and delete a keyed table's row.
	Deletes int64
	// Broken counts the rows that broke each expectation, in the order of options.Shaping.Expectations. It may be nil if none did.
	// A file that --expect-or-fail has failed has only that count: the rows that broke it before reading stopped.
	Broken []int64
}

// Add counts in more rows.
func (c *Counts) Add(more Counts) {
	c.Filtered, c.Dropped, c.Deletes = c.Filtered+more.Filtered, c.Dropped+more.Dropped, c.Deletes+more.Deletes
	if len(c.Broken) == 0 && len(more.Broken) > 0 {
		c.Broken = make([]int64, len(more.Broken))
	}
	for i, n := range more.Broken {
		c.Broken[i] += n
	}
}
