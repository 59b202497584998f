// Package julian reads the dates and times of files that Spark wrote in its old calendar.
//
// Spark before 3.0, and a later one in LEGACY mode, counts days as Java's old classes do: by the Julian calendar
// up to October 1582. So the day that it stores for 1500-01-01 is 1500-01-10 to everyone else.
package julian

import (
	"cmp"
	"fmt"
	"time"

	"github.com/silt/silt/internal/rows/column"
)

const (
	secondsADay = 24 * 60 * 60
	// firstGregorianDay is 1582-10-15.
	firstGregorianDay = -141_427
	// year1900 is the second from which Java's old classes know a zone's history.
	year1900 = -2_208_988_800
)

// Marks say which of a file's values are in the old calendar.
type Marks struct {
	// Dates covers dates and timestamps, but for Parquet's INT96.
	Dates, Int96 bool
	// Zone is the writer's time zone, or empty.
	Zone string
}

// ReadMarks looks at a Parquet footer's or an Avro header's metadata. Where that names no zone, it takes the one given.
func ReadMarks(metadata map[string]string, zone string) Marks {
	version, bySpark := metadata["org.apache.spark.version"]
	_, dates := metadata["org.apache.spark.legacyDateTime"]
	_, int96 := metadata["org.apache.spark.legacyINT96"]
	// Spark compares versions as text too.
	m := Marks{Dates: dates || bySpark && version < "3.0.0", Int96: int96 || bySpark && version < "3.1.0", Zone: zone}
	if !m.Dates && !m.Int96 {
		return Marks{}
	}
	own := metadata["org.apache.spark.timeZone"]
	if _, err := column.LoadZone(own); err == nil || zone == "" {
		m.Zone = cmp.Or(own, zone)
	}
	return m
}

// Days turns a count of days from 1970 into that of the Gregorian date with the same year, month and day.
// A leap day that only the Julian calendar has becomes the first of March.
func Days(days int64) int64 {
	if days >= firstGregorianDay {
		return days
	}
	// Years start in March, so that a leap day comes last.
	const daysTo1970, daysInFourYears = 719_470, 4*365 + 1
	year := floorDiv(4*(days+daysTo1970)+3, daysInFourYears)
	dayOfYear := days + daysTo1970 - floorDiv(year*daysInFourYears, 4)
	return time.Date(int(year), time.March, 1+int(dayOfYear), 0, 0, 0, 0, time.UTC).Unix() / secondsADay
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// Clock reads the timestamps of a writer in one zone.
type Clock struct {
	zone *time.Location
	// standard is the zone's present offset outside summer, which the writer took for any time before 1900.
	standard int64
	err      error
}

// NewClock takes Marks.Zone. A zone that is not known is an error only for a time that depends on it.
func NewClock(name string) Clock {
	zone, err := column.LoadZone(name)
	if err != nil {
		return Clock{err: fmt.Errorf("a time before 1900 depends on the writer's zone %.40q, which is not known: give its region's name as --time-zone", name)}
	}
	zone = cmp.Or(zone, time.UTC)
	_, january := time.Date(2026, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(2026, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return Clock{zone: zone, standard: int64(min(january, july))}
}

// Err is the error that Micros reports with false.
func (c Clock) Err() error { return c.err }

// Micros turns a stored instant into the one at which the zone's clocks truly showed what the writer meant.
func (c Clock) Micros(micros int64) (int64, bool) {
	seconds := floorDiv(micros, 1e6)
	if seconds >= year1900 || c.err != nil {
		return micros, seconds >= year1900
	}
	reading := seconds + c.standard
	days := floorDiv(reading, secondsADay)
	reading += (Days(days) - days) * secondsADay
	instant := column.InstantIn(c.zone, reading)
	// Of a reading that the clocks showed twice, as when they were set to railway time, Spark takes the later here.
	if next := c.offsetAt(instant + secondsADay); c.offsetAt(reading-next) == next {
		instant = reading - next
	}
	return micros + (instant-seconds)*1e6, true
}

func (c Clock) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(c.zone).Zone()
	return int64(offset)
}
