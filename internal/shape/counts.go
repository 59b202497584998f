package shape

// Counts says what became of one file's rows.
type Counts struct {
	// Filtered rows were left out by --where, and Dropped rows by at least one --expect-or-drop.
	Filtered, Dropped int64
	// Broken counts the rows that broke each expectation, in the order of options.Shaping.Expectations. It may be nil if none did.
	// A file that --expect-or-fail has failed has only that count: the rows that broke it before reading stopped.
	Broken []int64
}
