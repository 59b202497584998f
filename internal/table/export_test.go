package table

// The tests are in package table_test, since they need a Log, and every Log imports this package.
const (
	RecentCommits = recentCommits
	MaxHoldWait   = maxHoldWait
)

var (
	ErrOutrun = errOutrun
	HoldFor   = (*Transaction).hold
	Scrub     = (*Table).scrub
)
