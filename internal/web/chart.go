package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/silt/silt/internal/display"
	"github.com/silt/silt/internal/report"
)

// The plot's edges within a chart's 560 by 190 view box.
const (
	plotLeft, plotRight = 50.0, 552.0
	plotTop, plotBottom = 10.0, 164.0
	// fewestBars keeps a short timeline's bars from filling the plot.
	fewestBars = 12
	timeLabels = 5
)

// chart is a bar chart, laid out for the template to draw as SVG.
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
		c.Levels = append(c.Levels, label{plotBottom - share*(plotBottom-plotTop), spell(share * top)})
	}
	slots := max(len(periods), fewestBars)
	slot, every := (plotRight-plotLeft)/float64(slots), (slots+timeLabels-1)/timeLabels
	for i, p := range periods {
		x := plotLeft + float64(i)*slot
		if height := measure(p) / top * (plotBottom - plotTop); height > 0 {
			height = max(height, 1.5)
			tip := fmt.Sprintf("%s: %s, %s rescued (%s)", display.Time(p.Start), display.Count(p.Rows, "row"),
				display.Number(p.RescuedRows), display.Percent(report.Rate(p.RescuedRows, p.Rows)))
			c.Bars = append(c.Bars, bar{x + 0.14*slot, plotBottom - height, 0.72 * slot, height, tip})
		}
		if centre := x + slot/2; i%every == 0 && centre < plotRight-30 {
			c.Times = append(c.Times, label{centre, p.Start.UTC().Format(timeLayout(width))})
		}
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

func timeLayout(width time.Duration) string {
	switch {
	case width < time.Minute:
		return time.TimeOnly
	case width < 30*time.Minute:
		return "15:04"
	case width < 12*time.Hour:
		return "2 Jan 15:04"
	}
	return "2 Jan 2006"
}
