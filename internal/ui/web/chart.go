package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

// timeLabels is how many times are written below a chart, before "now". The style sheet hides every other one on a phone.
const timeLabels = 4

// chart is a bar chart, laid out for the template to draw as SVG. Every measure is
// a percentage of the plot, so that the plot fits any screen while its text keeps its size.
type chart struct {
	Title, Class, Period string
	Bars                 []bar
	Levels, Times        []label
}

type bar struct {
	X, Y, Width, Height float64
	Tip                 string
}

type label struct {
	At   float64
	Text string
}

func charts(timeline *report.Timeline) []chart {
	rows := newChart(timeline, 2, func(p report.Period) float64 { return float64(p.Rows) },
		func(n float64) string { return strings.ReplaceAll(humanize.SIWithDigits(n, 1, ""), " ", "") })
	rate := newChart(timeline, 0.01, func(p report.Period) float64 { return report.Rate(p.RescuedRows, p.Rows) }, display.Percent)
	rows.Title, rows.Class = "Rows loaded", "rows"
	rate.Title, rate.Class = "Rescue rate", "rate"
	return []chart{rows, rate}
}

// newChart plots one measure of each period, on a scale that reaches at least to least.
func newChart(timeline *report.Timeline, least float64, measure func(report.Period) float64, spell func(float64) string) chart {
	periods, width := timeline.Periods(), timeline.Width()
	c := chart{Period: periodName(width)}
	top := least
	for _, p := range periods {
		top = max(top, measure(p))
	}
	top = roundUp(top)
	for _, share := range []float64{0, 0.5, 1} {
		c.Levels = append(c.Levels, label{100 * (1 - share), spell(share * top)})
	}
	slot := 100 / float64(len(periods))
	for i, p := range periods {
		if height := 100 * measure(p) / top; height > 0 {
			height = max(height, 1)
			tip := fmt.Sprintf("%s: %s, %s rescued (%s)", display.Time(p.Start), display.Count(p.Rows, "row"),
				display.Number(p.RescuedRows), display.Percent(report.Rate(p.RescuedRows, p.Rows)))
			c.Bars = append(c.Bars, bar{(float64(i) + 0.14) * slot, 100 - height, 0.72 * slot, height, tip})
		}
	}
	layout := timeLayout(width * time.Duration(len(periods)))
	for n := range timeLabels {
		i := n * len(periods) / timeLabels
		c.Times = append(c.Times, label{float64(i) * slot, periods[i].Start.UTC().Format(layout)})
	}
	return c
}

// roundUp returns a round number, whose half is round too, that is n or a little more.
func roundUp(n float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(n)))
	for _, multiple := range []float64{1, 2, 4, 6, 8} {
		if multiple*unit >= n {
			return multiple * unit
		}
	}
	return 10 * unit
}

func periodName(width time.Duration) string {
	var epoch time.Time
	return strings.TrimPrefix(strings.TrimSpace(humanize.RelTime(epoch, epoch.Add(width), "", "")), "1 ")
}

// timeLayout is the shortest that tells apart the labels of a chart of this length.
func timeLayout(length time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case length < 10*time.Minute:
		return time.TimeOnly
	case length < day/2:
		return "15:04"
	case length < 5*day:
		return "Mon 15:04"
	case length < 300*day:
		return "2 Jan"
	}
	return "Jan 2006"
}
