package delta

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/table"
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

// Mapping is the table's column mapping.
func (m Metadata) Mapping() table.Mapping {
	last, _ := strconv.Atoi(m.Configuration[maxColumnID])
	return table.Mapping{On: m.MappingMode() != "none", ByID: m.MappingMode() == "id", LastID: last}
}

// Encoding is how the table's properties ask for data files to be written.
func (m Metadata) Encoding() table.Encoding {
	e := table.Encoding{
		Codec:   m.Configuration["delta.parquet.compression.codec"],
		Classic: strings.HasPrefix(m.Configuration["delta.parquet.format.version"], "1."),
	}
	e.StatsPrefix, _ = strconv.Atoi(m.Configuration["delta.dataSkippingStringPrefixLength"])
	if list := m.Configuration["delta.dataSkippingStatsColumns"]; list != "" {
		e.StatsLeading, e.StatsColumns = new(0), splitColumns(list)
	} else if n, err := strconv.Atoi(m.Configuration["delta.dataSkippingNumIndexedCols"]); err == nil {
		e.StatsLeading = &n
	}
	return e
}

// splitColumns reads a comma-separated list of paths whose parts may be in backticks.
func splitColumns(list string) []string {
	var quoted bool
	names := strings.FieldsFunc(list, func(r rune) bool {
		quoted = quoted != (r == '`')
		return r == ',' && !quoted
	})
	for i, name := range names {
		names[i] = strings.NewReplacer("``", "`", "`", "").Replace(strings.TrimSpace(name))
	}
	return names
}
