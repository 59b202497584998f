package report

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
)

// Status is the state of a pipeline at a glance.
type Status struct {
	Verdict
	Table    string `json:"table"`
	Pipeline string `json:"pipeline"`
	// Sources are the latest first.
	Sources       []string  `json:"sources"`
	TableVersion  int64     `json:"table_version"`
	SchemaVersion int64     `json:"schema_version"`
	Columns       int       `json:"columns"`
	LastCommit    time.Time `json:"last_commit,omitzero"`
	LastLoad      time.Time `json:"last_load,omitzero"`
	Files         int64     `json:"files"`
	Bytes         int64     `json:"bytes"`
	Rows          int64     `json:"rows"`
	RescuedRows   int64     `json:"rescued_rows"`
	RescuedRate   float64   `json:"rescued_rate"`
	CorruptRows   int64     `json:"corrupt_rows"`
	CorruptRate   float64   `json:"corrupt_rate"`
	// EarlierRows are the rescued and corrupt rows that Since leaves out.
	EarlierRows  int64 `json:"earlier_rows,omitempty"`
	StuckFiles   int64 `json:"stuck_files"`
	FailedFiles  int64 `json:"failed_files"`
	ChangedFiles int64 `json:"changed_files"`
	MissingFiles int64 `json:"missing_files"`
	SkippedFiles int64 `json:"skipped_files"`
	// UnloadedFiles are kept out on purpose, so they have no say in the health.
	UnloadedFiles int64 `json:"unloaded_files"`
	// Since, if set, limits Files and the counts of rows to what was loaded after it.
	Since time.Time `json:"since,omitzero"`
	Stop  *Stop     `json:"stop,omitempty"`
	Troubled
	Disagreements []Disagreement `json:"disagreements"`
	// Attention has a line for each limit that was passed.
	Attention []string `json:"attention"`
	Next      []Remedy `json:"next"`
	Others    []Other  `json:"other_pipelines"`
	account.Shaping
	// ExpressionErrors counts the times that an expression failed on a row.
	ExpressionErrors int64 `json:"expression_errors"`
	// Keyed is nil unless the table is keyed. Rows then counts the changes that were read.
	Keyed *Keyed `json:"keyed,omitempty"`
}

// Other is another pipeline of the same table.
type Other struct {
	Name string `json:"pipeline"`
	Verdict
	// Command shows its whole status.
	Command string `json:"command"`
}

// Status reads the ledger only where the manifest's totals do not say enough.
func (p *Pipeline) Status(ctx context.Context, since time.Time, limits Limits) (*Status, error) {
	totals, a := p.head.Manifest.Totals, p.totals()
	var err error
	if len(p.retypes) > 0 || !since.IsZero() || totals.Failed+totals.Changed+totals.Stuck+totals.Shaped.ExpressionErrors > 0 {
		a, err = p.Audit(ctx, since)
	} else {
		a.Renames, err = p.likelyRenames(ctx, since)
	}
	if err != nil {
		return nil, err
	}
	s := p.StatusFrom(a, limits)
	s.Others = p.Others(ctx)
	return s, nil
}

// Glance is Status without the ledger. It names no file, and after a retype it leaves out the rescued rows, which only the ledger can count.
func (p *Pipeline) Glance(limits Limits) *Status {
	a := p.totals()
	if len(p.retypes) > 0 {
		a.RescuedRows = 0
	}
	return p.StatusFrom(a, limits)
}

func (p *Pipeline) totals() *Audit {
	t := p.head.Manifest.Totals
	return &Audit{Files: t.Loaded + t.Changed, Rows: t.Rows, RescuedRows: t.RescuedRows, CorruptRows: t.CorruptRows, shaped: t.Shaped}
}

// StatusFrom is Status for a caller that already has an audit. It reads nothing, and so leaves out the other pipelines.
func (p *Pipeline) StatusFrom(a *Audit, limits Limits) *Status {
	m := p.head.Manifest
	s := &Status{
		Table: p.commands.Table, Pipeline: p.name, TableVersion: p.head.Version, SchemaVersion: p.schemaVersion, Columns: len(p.columns.Fields),
		LastCommit: m.Time.UTC(), LastLoad: m.LastLoad.UTC(), Since: a.Since,
		Files: a.Files, Bytes: m.Totals.Bytes, Rows: a.Rows, RescuedRows: a.RescuedRows, RescuedRate: Rate(a.RescuedRows, a.Rows),
		CorruptRows: a.CorruptRows, FailedFiles: m.Totals.Failed, ChangedFiles: m.Totals.Changed,
		MissingFiles: m.Totals.Missing, SkippedFiles: m.Totals.Skipped, StuckFiles: m.Totals.Stuck, Disagreements: disagreements(m.Sources),
		Troubled: Troubled{append([]File{}, a.Troubled.Stuck...), append([]File{}, a.Troubled.Failed...), append([]File{}, a.Troubled.Changed...)},
		Sources:  p.sources(), Stop: stopOf(p.LastRun, p.commands), EarlierRows: a.EarlierRows,
		Shaping: p.accountOf(a.shaped), Keyed: keyedOf(m.Keyed), UnloadedFiles: m.Totals.Unloaded,
	}
	s.CorruptRate = limits.corruptRate(a.CorruptRows, a.Rows+s.LeftOut())
	faults := a.expressionErrors()
	for _, r := range faults {
		s.ExpressionErrors += r.Rows
	}
	counts := Counts{Rows: a.Rows, RescuedRows: a.RescuedRows, CorruptRows: a.CorruptRows, LeftOut: s.LeftOut(), FailedFiles: s.FailedFiles}
	s.Attention = append(append([]string{}, limits.Passed(counts)...), limits.passedAge(m.LastLoad)...)
	s.Verdict = s.judge(p.totals().Files > 0 || !m.LastLoad.IsZero())
	s.Next = p.next(s, a.Renames, faults)
	return s
}

// sources are those that have been loaded or, before any has, the one that the last run looked in.
func (p *Pipeline) sources() []string {
	sources := []string{}
	for _, s := range p.head.Manifest.Sources {
		if location := spelling.Path(s.Location); !slices.Contains(sources, location) {
			sources = append(sources, location)
		}
	}
	if len(sources) == 0 && p.LastRun.Source != "" {
		sources = append(sources, p.LastRun.Source)
	}
	return sources
}

func (p *Pipeline) next(s *Status, renames []Rename, faults []Rescue) []Remedy {
	next := []Remedy{}
	if s.Stop != nil {
		next = append(next, s.Stop.remedy())
	}
	if s.StuckFiles > 0 {
		next = append(next, Remedy{Advice: "Do what each held file's reason says, then start the load or its workers again: every start tries those files"})
	}
	if len(s.Disagreements) > 0 {
		next = append(next, Remedy{Advice: "Restart the workers that have the other options. Files that they loaded were read in their way, until they are replayed"})
	}
	if s.FailedFiles > 0 {
		next = append(next, Remedy{"A failed file is tried again when its content changes. To try now, with any option that it needs", p.commands.Line("replay", "--failed")})
	}
	var changed []string
	for _, f := range s.Changed {
		if f.canReread {
			changed = append(changed, f.url)
		}
	}
	if len(changed) > 0 && !p.pathless && p.head.CheckRewrite(true) == nil {
		advice := "To swap the rows of " + display.Count(len(changed), "changed file") + " for the new ones (--on-overwrite replace always does)"
		if s.Keyed != nil {
			advice = "To apply the new content of " + display.Count(len(changed), "changed file") + " (--on-overwrite append always does)"
		}
		next = append(next, Remedy{advice, p.commands.Line("replay", globsOf(changed)...)})
	}
	for _, r := range faults {
		next = append(next, Remedy{r.Column + " " + r.Explanation + " (" + display.Count(r.Rows, "row") + "). " + r.Advice, r.Command})
	}
	if s.RescuedRows+s.CorruptRows+s.ExpressionErrors+s.EarlierRows > 0 {
		next = append(next, Remedy{"To see what was rescued, and what mends it", p.commands.Line("rescued")})
	}
	for _, r := range renames {
		next = append(next, Remedy{r.Column + " appeared as " + r.RenamedFrom + " went null. " + r.Advice, r.Command})
	}
	return next
}

// Hear takes in how a running process fares at loading the pipeline. Its fault is newer than any note.
func (p *Pipeline) Hear(now lastrun.Note) {
	if now.Error != "" || p.LastRun == (lastrun.Note{}) {
		p.LastRun = now
	}
}

// Bare is the status of a pipeline of which only the health is known.
func Bare(commands Commands, health Health, reason string) *Status {
	return &Status{
		Verdict: Verdict{health, commands.Fill(reason)}, Table: commands.Table, TableVersion: -1, SchemaVersion: -1, Sources: []string{},
		Troubled: Troubled{[]File{}, []File{}, []File{}}, Disagreements: []Disagreement{}, Attention: []string{}, Next: []Remedy{}, Others: []Other{},
		Shaping: account.New(nil),
	}
}

// StopAt overrules a status with the error of a note.
func (s *Status) StopAt(note lastrun.Note, commands Commands) {
	s.Stop = stopOf(note, commands)
	s.Verdict = s.Stop.verdict()
}

// Known reports whether the pipeline has ever committed, or has left a note.
func (p *Pipeline) Known() bool { return p.head.Started || p.LastRun != lastrun.Note{} }
