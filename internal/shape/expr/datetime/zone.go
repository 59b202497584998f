package datetime

import (
	"strings"
	"time"

	"github.com/silt/silt/internal/rows/column"
)

// Zone is a region's rules, or a fixed offset. The zero value is UTC.
type Zone struct {
	region *time.Location
	fixed  int64
}

// ZoneOf returns a location's zone. Nil is UTC.
func ZoneOf(location *time.Location) Zone {
	if location == time.UTC {
		return Zone{}
	}
	return Zone{region: location}
}

// offsetAt is the number of seconds by which the zone leads UTC at an instant, which is in seconds too.
func (z Zone) offsetAt(instant int64) int64 {
	if z.region == nil {
		return z.fixed
	}
	return regionOffset(z.region, instant)
}

func regionOffset(region *time.Location, instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(region).Zone()
	return int64(offset)
}

// In returns a time with the zone's offset at that instant.
func (z Zone) In(t time.Time) time.Time { return t.In(time.FixedZone("", int(z.offsetAt(t.Unix())))) }

// Clock is what the zone's clocks read at an instant.
func (z Zone) Clock(instant int64) Clock {
	c := ClockOf(instant)
	c.Seconds += z.offsetAt(c.Seconds)
	return c
}

// Instant is when the zone's clocks have a reading, if that fits a timestamp. See column.InstantIn for gaps and overlaps.
func (z Zone) Instant(c Clock) (int64, bool) {
	if z.region == nil {
		c.Seconds -= z.fixed
	} else {
		c.Seconds = column.InstantIn(z.region, c.Seconds)
	}
	return c.Timestamp()
}

// InstantNear is Instant, except that of two instants with the same reading it takes the one with another instant's offset.
func (z Zone) InstantNear(c Clock, other int64) (int64, bool) {
	if z.region == nil {
		return z.Instant(c)
	}
	if offset := z.offsetAt(FloorDiv(other, Second)); z.offsetAt(c.Seconds-offset) == offset {
		z = Zone{fixed: offset}
	}
	return z.Instant(c)
}

// shortIDs are the abbreviations that Java knows.
var shortIDs = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
	"CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "EST": "-05:00",
	"HST": "-10:00", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
	"MST": "-07:00", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix",
	"PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

// ParseZone reads a zone as Spark does: Z, an offset that may follow UTC or GMT, a region, or one of Java's abbreviations.
func ParseZone(name string) (Zone, bool) {
	if name == "Z" {
		return Zone{}, true
	}
	if name != "" && name[0] != '+' && name[0] != '-' {
		for _, prefix := range [...]string{"UTC", "GMT", "UT"} {
			if rest, found := strings.CutPrefix(name, prefix); found && rest == "" {
				return Zone{}, true
			} else if found && (rest[0] == '+' || rest[0] == '-') {
				return parseOffset(rest)
			}
		}
		if long, found := shortIDs[name]; found {
			return ParseZone(long)
		}
		region := column.LoadRegion(name)
		return Zone{region: region}, region != nil
	}
	return parseOffset(name)
}

// parseOffset reads a sign and then h, hh, hhmm, hhmmss, h:m or h:mm:ss, where h and m may have two digits.
func parseOffset(s string) (Zone, bool) {
	r := reader{rest: s}
	sign := r.sign()
	var hours, minutes, seconds int64
	if digits := r.countDigits(); digits == 4 || digits == 6 {
		hours, minutes, seconds = r.number(2, 2), r.number(2, 2), r.number(0, 2)
	} else if hours = r.number(1, 2); r.take(':') {
		if len(r.rest) <= 2 {
			minutes = r.number(1, 2)
		} else {
			minutes = r.number(2, 2)
			r.require(r.take(':'))
			seconds = r.number(2, 2)
		}
	}
	total := hours*3600 + minutes*60 + seconds
	return Zone{fixed: sign * total}, r.done() && minutes < 60 && seconds < 60 && total <= maxOffset
}

const maxOffset = 18 * 3600
