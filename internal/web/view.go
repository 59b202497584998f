package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/report"
)

// span is a stretch of time that the page can be limited to.
type span struct {
	Name, Label string
	length      time.Duration
}

var spans = []span{
	{"1h", "1 hour", time.Hour}, {"24h", "24 hours", 24 * time.Hour}, {"7d", "7 days", 7 * 24 * time.Hour},
	{"30d", "30 days", 30 * 24 * time.Hour}, {"", "All time", 0},
}

// The most of each that the page lists.
const (
	maxRescues  = 30
	maxVersions = 20
	maxLines    = 16
)

// view is all that the template shows.
type view struct {
	Now          time.Time
	Span         span
	Spans        []span
	Status       *report.Status
	Charts       []chart
	Rescues      []report.Rescue
	MoreRescues  int64
	Renames      []report.Rename
	Versions     []version
	MoreVersions int64
	ShowExamples bool
}

type version struct {
	report.Version
	Files     []string
	Lines     []report.DiffLine
	MoreLines int64
}

func newView(ctx context.Context, reports *report.Pipeline, span span, showExamples bool) (*view, error) {
	v := &view{Now: time.Now(), Span: span, Spans: spans, ShowExamples: showExamples}
	var since time.Time
	if span.length > 0 {
		since = v.Now.Add(-span.length)
	}
	audit, err := reports.Audit(ctx, since)
	if err != nil {
		return nil, err
	}
	history, err := reports.History(ctx)
	if err != nil {
		return nil, err
	}
	v.Status = reports.StatusFrom(audit, report.Limits{MaxRescuedRate: -1})
	v.Charts, v.Renames = charts(&audit.Timeline), audit.Renames
	v.Rescues, v.MoreRescues = first(audit.Rescues, maxRescues)
	slices.Reverse(history)
	history, v.MoreVersions = first(history, maxVersions)
	for _, stored := range history {
		v.Versions = append(v.Versions, newVersion(stored))
	}
	return v, nil
}

func newVersion(stored report.Version) version {
	v := version{Version: stored}
	for _, change := range stored.Changes {
		v.Lines = append(v.Lines, change.Diff()...)
		if change.File != "" && len(v.Files) < 3 && !slices.Contains(v.Files, change.File) {
			v.Files = append(v.Files, change.File)
		}
	}
	v.Lines, v.MoreLines = first(v.Lines, maxLines)
	return v
}

func first[T any](items []T, limit int) (shown []T, more int64) {
	shown = items[:min(len(items), limit)]
	return shown, int64(len(items) - len(shown))
}

// baseName is the last part of a location, without its parameters.
func baseName(location string) string {
	if before, _, found := strings.Cut(location, "?"); found && strings.Contains(location[len(before):], "=") {
		location = before
	}
	location = strings.TrimRight(location, "/")
	return location[strings.LastIndexByte(location, '/')+1:]
}
