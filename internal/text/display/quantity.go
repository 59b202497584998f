package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Number spells a count with its thousands marked.
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Count spells a count of things whose plural takes an s: "1 file", "1,204 rows".
func Count[N int | int64](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Number(n) + " " + thing
}

// Bytes spells a size in powers of 1,024, the units that the options take.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Percent spells a fraction to three digits, so that a small one is never shown as nothing.
func Percent(fraction float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*fraction, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Time spells an instant in UTC, to the second.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

// Ago says roughly how long ago an instant was.
func Ago(t time.Time) string {
	if time.Since(t) < time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

// Elapsed spells a duration as precisely as a person cares about it.
func Elapsed(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Some lists the first few names, and counts the rest.
func Some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:limit], ", "), Number(len(names)-limit))
}
