package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
)

// Health is a pipeline's state in one word.
type Health string

// The kinds of health, from best to worst.
const (
	Healthy Health = "healthy"
	// Waiting: nothing is wrong, and nothing has been loaded.
	Waiting Health = "waiting"
	// NeedsAttention: loading goes on, but the table does not hold what the files say, or a limit is passed.
	NeedsAttention Health = "attention"
	// Stuck: the last run stopped on an error, a running one keeps failing, or a file is held back.
	Stuck Health = "stuck"
)

// Verdict is a health and its reason.
type Verdict struct {
	Health       Health `json:"health"`
	HealthReason string `json:"health_reason"`
}

// Stop is the error on which the last run stopped, or on which a running one keeps failing.
type Stop struct {
	Source string    `json:"source,omitempty"`
	Error  string    `json:"error"`
	Time   time.Time `json:"time,omitzero"`
	// FailingSince is set if the process keeps trying.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

func stopOf(note lastrun.Note, commands Commands) *Stop {
	if note.Error == "" {
		return nil
	}
	return &Stop{note.Source, commands.Fill(note.Error), note.Time, note.FailingSince}
}

func (s *Stop) verdict() Verdict {
	what := "the last run stopped"
	if !s.FailingSince.IsZero() {
		what = "failing since " + display.Time(s.FailingSince)
	} else if !s.Time.IsZero() {
		what += " " + display.Ago(s.Time)
	}
	return Verdict{Stuck, what + ": " + strings.ReplaceAll(s.Error, "\n", ". ")}
}

func (s *Stop) remedy() Remedy {
	if s.FailingSince.IsZero() {
		return Remedy{Advice: "Mend what stopped it, then start the load or its workers again. The first run that gets past it clears this"}
	}
	return Remedy{Advice: "Mend what is failing. A process that is still running keeps trying, and goes on by itself; nothing is lost"}
}

// Disagreement is a source whose workers keep reading values in different ways.
type Disagreement struct {
	Source string `json:"source"`
	// Options spells each difference.
	Options  []string  `json:"options"`
	LastSeen time.Time `json:"last_seen"`
}

func disagreements(sources []table.Source) []Disagreement {
	found := []Disagreement{}
	for _, s := range sources {
		if s.Rival == nil || !s.Rival.Persists {
			continue
		}
		d := Disagreement{Source: s.Location, LastSeen: s.Rival.Time.UTC()}
		for _, name := range options.ReadingDifferences(s.Options, s.Rival.Options) {
			d.Options = append(d.Options, fmt.Sprintf("--%s is %s for the newest, and %s for another", name, options.SpellStored(s.Options, name), options.SpellStored(s.Rival.Options, name)))
		}
		found = append(found, d)
	}
	return found
}

func (s *Status) judge(hasLoaded bool) Verdict {
	switch troubles := s.troubles(); {
	case s.Stop != nil:
		return s.Stop.verdict()
	case s.StuckFiles > 0:
		return Verdict{Stuck, display.Count(s.StuckFiles, "file") + " held back by FAILFAST, failOnNewColumns or another option"}
	case len(troubles) > 0:
		return Verdict{NeedsAttention, strings.Join(troubles, "; ")}
	case !hasLoaded:
		return Verdict{Waiting, s.awaited()}
	}
	return Verdict{Healthy, s.news()}
}

func (s *Status) troubles() []string {
	troubles := slices.Clone(s.Attention)
	if len(s.Disagreements) > 0 {
		troubles = append(troubles, "workers disagree on how values are read")
	}
	failed := failedFiles(s.FailedFiles)
	if s.FailedFiles > 0 && !slices.ContainsFunc(troubles, func(limit string) bool { return strings.HasPrefix(limit, failed) }) {
		troubles = append(troubles, failed)
	}
	if s.ChangedFiles > 0 {
		troubles = append(troubles, display.Count(s.ChangedFiles, "file")+" changed after loading")
	}
	return troubles
}

func (s *Status) awaited() string {
	lack := "there is no table yet"
	if s.TableVersion >= 0 {
		lack = "the pipeline has no rows yet"
	}
	if len(s.Sources) == 0 {
		return lack + ", and no load has named a source"
	}
	return lack + ", as no file has been loaded from " + s.Sources[0]
}

// news is the reason of a healthy pipeline. Values that did not fit make it no less so, but it does not pass over them.
func (s *Status) news() string {
	news := []string{"no file has failed"}
	if !s.LastLoad.IsZero() {
		news[0] = "the last file was loaded " + display.Ago(s.LastLoad)
	}
	if s.RescuedRows > 0 {
		news = append(news, display.Count(s.RescuedRows, "row")+" with rescued data")
	}
	if s.CorruptRows > 0 {
		news = append(news, display.Count(s.CorruptRows, "corrupt record"))
	}
	if s.ExpressionErrors > 0 {
		news = append(news, display.Count(s.ExpressionErrors, "expression error"))
	}
	if broken := s.Broken(); len(broken) > 0 {
		news = append(news, display.Count(len(broken), "broken expectation"))
	}
	if s.EarlierRows > 0 {
		news = append(news, display.Count(s.EarlierRows, "older row")+" rescued or corrupt")
	}
	return strings.Join(news, "; ")
}
