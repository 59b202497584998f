package julian

import (
	"strings"
	"testing"
	"time"
)

// Walking back a day at a time from the calendars' switch needs no arithmetic that Days has too.
func TestDaysKeepTheirYearMonthAndDay(t *testing.T) {
	year, month, day := 1582, time.October, 4
	for stored := int64(firstGregorianDay - 1); year > -500; stored-- {
		if want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsADay; Days(stored) != want {
			t.Fatalf("%d-%d-%d: got day %d, want %d", year, month, day, Days(stored), want)
		}
		if day--; day > 0 {
			continue
		}
		if month--; month == 0 {
			year, month = year-1, time.December
		}
		if day = time.Date(2001, month+1, 0, 0, 0, 0, 0, time.UTC).Day(); month == time.February && year%4 == 0 {
			day++
		}
	}
	if Days(firstGregorianDay) != firstGregorianDay {
		t.Error("the first Gregorian day has moved")
	}
}

func TestTimesFollowTheWritersZone(t *testing.T) {
	for _, c := range []struct{ zone, stored, want string }{
		{"", "1500-01-10T01:02:03.000004Z", "1500-01-01T01:02:03.000004Z"},
		{"GMT+08:00", "1500-01-09T16:00:00Z", "1499-12-31T16:00:00Z"},
		{"America/Los_Angeles", "1800-01-01T08:00:00Z", "1800-01-01T07:52:58Z"},
		{"America/Los_Angeles", "1883-11-18T20:05:00Z", "1883-11-18T20:05:00Z"},
		{"Europe/Paris", "1900-01-01T00:00:00Z", "1900-01-01T00:00:00Z"},
		{"Mars/Base", "2026-03-04T05:06:07Z", "2026-03-04T05:06:07Z"},
	} {
		stored, _ := time.Parse(time.RFC3339, c.stored)
		micros, ok := NewClock(c.zone).Micros(stored.UnixMicro())
		if got := time.UnixMicro(micros).UTC().Format(time.RFC3339Nano); !ok || got != c.want {
			t.Errorf("%s in %q: got %s, want %s", c.stored, c.zone, got, c.want)
		}
	}
	unknown := NewClock("Mars/Base")
	if _, ok := unknown.Micros(year1900*1e6 - 1); ok || !strings.Contains(unknown.Err().Error(), "--time-zone") {
		t.Errorf("an old time in an unknown zone: %v", unknown.Err())
	}
}

func TestMarks(t *testing.T) {
	for metadata, want := range map[string]Marks{
		"":                             {},
		"version=3.5.1 timeZone=UTC":   {},
		"version=2.4.8":                {true, true, "Asia/Tokyo"},
		"version=3.0.3":                {false, true, "Asia/Tokyo"},
		"version=3.1.2 legacyDateTime": {true, false, "Asia/Tokyo"},
		"version=4.1.0 legacyINT96 timeZone=Europe/Paris": {false, true, "Europe/Paris"},
		"version=4.1.0 legacyINT96 timeZone=JST":          {false, true, "Asia/Tokyo"},
	} {
		keys := map[string]string{}
		for pair := range strings.FieldsSeq(metadata) {
			key, value, _ := strings.Cut(pair, "=")
			keys["org.apache.spark."+key] = value
		}
		if got := ReadMarks(keys, "Asia/Tokyo"); got != want {
			t.Errorf("%s: got %+v, want %+v", metadata, got, want)
		}
	}
}
