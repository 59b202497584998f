package delta

import (
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	changeFeed  = "delta.enableChangeDataFeed"
	mappingMode = "delta.columnMapping.mode"
	maxColumnID = "delta.columnMapping.maxColumnId"

	day = 24 * time.Hour
	// forever is longer than any table is old, and short enough to calculate with.
	forever = 100 * 365 * day
)

func (m Metadata) enabled(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

// MappingMode is the column mapping mode: none, name or id.
func (m Metadata) MappingMode() string {
	if mode := m.Configuration[mappingMode]; mode != "" {
		return strings.ToLower(mode)
	}
	return "none"
}

// FileRetention is how long a removed file stays, and how old an unreferenced one must be for VACUUM to take it.
func (m Metadata) FileRetention() time.Duration {
	return m.interval("delta.deletedFileRetentionDuration", 7*day)
}

// TxnRetention is how long other engines' checkpoints keep a Txn that is not written again.
func (m Metadata) TxnRetention() time.Duration {
	return m.interval("delta.setTransactionRetentionDuration", forever)
}

var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day,
}

// interval reads a property such as "interval 1 week 2 days". One that is not understood lets nothing expire.
func (m Metadata) interval(property string, fallback time.Duration) time.Duration {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(m.Configuration[property])), "interval"))
	if len(words) == 0 {
		return fallback
	}
	var total float64
	for ; len(words) >= 2; words = words[2:] {
		n, err := strconv.ParseUint(words[0], 10, 64)
		unit, ok := intervalUnits[strings.TrimSuffix(words[1], "s")]
		if err != nil || !ok {
			return forever
		}
		total += float64(n) * float64(unit)
	}
	if len(words) > 0 {
		return forever
	}
	return time.Duration(math.Min(total, float64(forever)))
}
