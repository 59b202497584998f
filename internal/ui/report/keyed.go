package report

import (
	"math"
	"strings"
	"time"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
)

// Keyed is what a status says of a keyed table.
type Keyed struct {
	table.Keying
	table.Changed
	// NewestChange is when the latest change that the table has was made in the source. BehindSeconds is how long ago that was:
	// the most that the table can be behind, since a quiet source looks the same. LagSeconds is how long that change took to arrive.
	NewestChange  time.Time `json:"newest_change"`
	BehindSeconds float64   `json:"behind_seconds"`
	LagSeconds    float64   `json:"lag_seconds"`
}

// keyedOf returns nil for a table that is not keyed.
func keyedOf(k table.Keyed) *Keyed {
	if !k.On() {
		return nil
	}
	seconds := func(d time.Duration) float64 { return max(d, 0).Round(time.Millisecond).Seconds() }
	return &Keyed{Shown(k.Keying), k.Changed, k.NewestChange.UTC(), seconds(time.Since(k.NewestChange)), seconds(k.NewestApplied.Sub(k.NewestChange))}
}

// Shown leaves out what is stored only to check later runs by.
func Shown(k table.Keying) table.Keying {
	k.HashedKeys, k.Makers = nil, nil
	return k
}

// Describe says which row of each key a table keeps.
func Describe(k table.Keying) string {
	return "one row for each " + strings.Join(k.Keys, ", ") + ": the latest by " + strings.Join(k.SequenceBy, ", ")
}

// Applied spells what changes did to a table's rows.
func Applied(c table.Changed) string {
	return display.Count(c.Inserted, "row") + " inserted, " + display.Number(c.Updated) + " updated, " + display.Number(c.Deleted) + " deleted"
}

// Rule is Describe, for a template.
func (k *Keyed) Rule() string { return Describe(k.Keying) }

// Totals is Applied, for a template.
func (k *Keyed) Totals() string { return Applied(k.Changed) }

// Behind spells BehindSeconds.
func (k *Keyed) Behind() string { return "at most " + roughly(k.BehindSeconds) }

// Newest tells of the newest change.
func (k *Keyed) Newest() string {
	return "its newest change was made at " + display.Time(k.NewestChange) + ", and took " + roughly(k.LagSeconds) + " to arrive"
}

func roughly(seconds float64) string {
	const day = 24 * 60 * 60
	if seconds >= 2*day {
		return display.Count(int64(math.Ceil(seconds/day)), "day")
	}
	return display.Elapsed(time.Duration(seconds * float64(time.Second)))
}
