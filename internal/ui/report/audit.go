package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/state"
)

const (
	// maxRescues bounds an audit's memory when keys are really data. Those past it are counted under OtherColumns.
	maxRescues = 2000
	// maxTroubled is how many failed files, and how many changed ones, a report names.
	maxTroubled = 20
	// maxNamed is how many files a command names. More are picked by their findings.
	maxNamed = 20
)

// OtherColumns stands for the columns past the most that an audit lists.
const OtherColumns = "(other columns)"

// Audit is the account of what is in the rescued data.
type Audit struct {
	Since       time.Time `json:"since,omitzero"`
	Files       int64     `json:"files"`
	Rows        int64     `json:"rows"`
	RescuedRows int64     `json:"rescued_rows"`
	CorruptRows int64     `json:"corrupt_rows"`
	// EarlierRows were loaded before Since, and have values that did not fit or records that did not parse.
	EarlierRows int64    `json:"earlier_rows,omitempty"`
	Rescues     []Rescue `json:"rescued"`
	Renames     []Rename `json:"likely_renames"`

	Timeline Timeline `json:"-"`
	Troubled Troubled `json:"-"`
	shaped   state.Shaped
}

// Rescue is all the rescues from one column for one reason.
type Rescue struct {
	Column string        `json:"column"`
	Reason rescue.Reason `json:"reason"`
	// ColumnType is empty if the table has no such column.
	ColumnType string `json:"column_type,omitempty"`
	Rows       int64  `json:"rows"`
	// Files leaves out those whose values a retype went through and could not mend.
	Files       int64     `json:"files"`
	FirstSeen   time.Time `json:"first_seen,omitzero"`
	LastSeen    time.Time `json:"last_seen,omitzero"`
	Example     string    `json:"example,omitempty"`
	ExampleFile string    `json:"example_file,omitempty"`
	Dropped     bool      `json:"dropped,omitempty"`
	RenamedFrom string    `json:"renamed_from,omitempty"`
	Explanation string    `json:"explanation"`
	// Remedy is the first choice, and Alternative the second, if there is one.
	Remedy
	Alternative *Remedy `json:"alternative,omitempty"`

	// holds is the DDL of a type that would hold every value.
	holds, flag string
	castable    bool
	// subject is what replay --rescued knows it by.
	subject, lastPath string
	// rereadable counts its files that a replay would lose nothing of, and urls are the first of them.
	rereadable int64
	urls       []string
}

// Subject is what the explanation speaks of.
func (r Rescue) Subject() string {
	if r.Column == "" || r.Reason == rescue.Corrupt {
		return "A record"
	}
	return r.Column
}

// Harmless reports that nothing was lost or misread, so that it calls for no warning.
func (r Rescue) Harmless() bool { return r.Reason == rescue.EmptyObject }

// Lost reports that the values are only in the files. A short row has none to lose.
func (r Rescue) Lost() bool { return r.Dropped && r.Reason != rescue.ShortRow }

// Troubled names the newest few files that are held back, that failed, and that changed after loading.
type Troubled struct {
	Stuck   []File `json:"stuck"`
	Failed  []File `json:"failed"`
	Changed []File `json:"changed"`
}

func (t *Troubled) note(f File) {
	switch f.State {
	case state.Stuck:
		t.Stuck = keepNewest(t.Stuck, f)
	case state.Failed:
		t.Failed = keepNewest(t.Failed, f)
	case state.Changed:
		t.Changed = keepNewest(t.Changed, f)
	}
}

func keepNewest(files []File, f File) []File {
	at, _ := slices.BinarySearchFunc(files, f, NewestFirst)
	files = slices.Insert(files, at, f)
	return files[:min(len(files), maxTroubled)]
}

// NewestFirst orders files by their last attempt, and those of one batch by when they were written.
func NewestFirst(a, b File) int {
	return cmp.Or(b.Time.Compare(a.Time), b.Modified.Compare(a.Modified), cmp.Compare(b.Path, a.Path))
}

// Audit accounts for the files loaded since a time. Its cost grows with the files that have findings or did not load, and not with the rest.
func (p *Pipeline) Audit(ctx context.Context, since time.Time) (*Audit, error) {
	a := &Audit{Since: since.UTC()}
	a.Timeline.cover(since, time.Now())
	loads, entries, err := p.head.Outline(ctx)
	if err != nil {
		return nil, err
	}
	for load := range loads {
		if !load.At.Before(since) {
			a.count(load.Files, Period{Start: load.At, Rows: load.Rows}, load.Shaped)
		}
	}
	rescues := tally{}
	for f, err := range p.files(each.Ahead(entries)) {
		if err != nil {
			return nil, err
		}
		a.Troubled.note(f)
		if !f.Time.Before(since) {
			a.shaped.Add(state.Shaped{Broken: f.failedBy}, 1)
		}
		if f.LoadedAt.IsZero() {
			continue
		} else if f.LoadedAt.Before(since) {
			a.EarlierRows += max(f.RescuedRows+f.CorruptRows, min(misfitRows(f.findings), f.Rows))
			continue
		}
		a.count(1, Period{f.LoadedAt, f.Rows, f.RescuedRows, f.retypedRows}, f.shaped)
		a.CorruptRows += f.CorruptRows
		rescues.add(f)
	}
	for _, m := range p.retypes {
		gone, err := p.leftIsGone(ctx, m)
		switch left := p.unmended(m.Left, m.seq); {
		case err != nil:
			return nil, err
		case gone:
		case m.time.Before(since):
			a.EarlierRows += misfitRows(left)
		default:
			inSpan := a.Timeline.addLeft(rescuedRows(left), m.time)
			a.RescuedRows, a.EarlierRows = a.RescuedRows+inSpan, a.EarlierRows+rescuedRows(left)-inSpan
			rescues.add(File{findings: left, LoadedAt: m.time.UTC()})
		}
	}
	a.Rescues = rescues.explain(p.computed().Without(p.columns))
	for i := range a.Rescues {
		p.prescribe(&a.Rescues[i])
	}
	if since.IsZero() {
		a.EarlierRows = 0
	}
	a.Renames, err = p.likelyRenames(ctx, since)
	return a, err
}

// count adds files that were loaded at one instant.
func (a *Audit) count(files int64, rows Period, shaped state.Shaped) {
	a.Files += files
	a.Rows += rows.Rows
	a.RescuedRows += rows.RescuedRows
	a.shaped.Add(shaped, 1)
	a.Timeline.add(rows)
}

// leftIsGone reports whether each file in which a retype left values has been loaded again since, or unloaded.
func (p *Pipeline) leftIsGone(ctx context.Context, m pastRetype) (bool, error) {
	urls := make([]string, len(m.LeftIn))
	for i, path := range m.LeftIn {
		urls[i] = spelling.URL(path)
	}
	entries, err := p.head.Lookup(ctx, urls)
	replayed := 0
	for _, e := range entries {
		firstSeq := e.LoadedSeq
		if e.Appended {
			firstSeq = e.FirstSeq
		}
		if firstSeq >= m.seq || e.State == state.Unloaded {
			replayed++
		}
	}
	return replayed > 0 && replayed == len(m.LeftIn), err
}

type cause struct {
	subject string
	reason  rescue.Reason
	dropped bool
}

type tally map[cause]*Rescue

// add counts the findings of one file, or of a retype if it has no path.
func (t tally) add(file File) {
	for _, f := range file.findings {
		c := cause{f.Subject(), f.Reason, f.Dropped}
		if t[c] == nil && len(t) >= maxRescues {
			c.subject, f.Column = OtherColumns, OtherColumns
		}
		if t[c] == nil {
			t[c] = &Rescue{Column: f.Column, Reason: c.reason, Dropped: c.dropped, FirstSeen: file.LoadedAt, subject: c.subject, castable: true}
		}
		t[c].add(f, file)
	}
}

func (r *Rescue) add(f rescue.Finding, file File) {
	path, at := file.Path, file.LoadedAt
	r.Rows += f.Rows
	if at.After(r.LastSeen) || r.Example == "" {
		r.Example, r.ExampleFile = f.Example, path
	}
	if at.After(r.LastSeen) {
		r.LastSeen = at
	}
	if at.Before(r.FirstSeen) {
		r.FirstSeen = at
	}
	r.holds, r.castable = widest(r.holds, f.Type), r.castable && f.Castable
	r.flag, r.RenamedFrom = advice.JoinFlags(r.flag, f.Flag), cmp.Or(r.RenamedFrom, f.RenamedFrom)
	if path == "" || path == r.lastPath {
		return
	}
	r.lastPath = path
	if r.Files++; file.canReread {
		if r.rereadable++; r.rereadable <= maxNamed {
			r.urls = append(r.urls, file.url)
		}
	}
}

// widest joins two types in DDL, either of which may be missing.
func widest(a, b string) string {
	if a == b || a == "" || b == "" {
		return cmp.Or(a, b)
	}
	first, firstErr := schema.ParseType(a)
	second, secondErr := schema.ParseType(b)
	if firstErr != nil || secondErr != nil {
		return schema.Of(schema.String).String()
	}
	return advice.Type(first, second).String()
}

// explain returns the rescues, the largest first.
func (t tally) explain(columns schema.Type) []Rescue {
	// One retype has to suit every reason for which its column lost values.
	holds := map[string]string{}
	rescues := make([]Rescue, 0, len(t))
	for _, r := range t {
		rescues = append(rescues, *r)
	}
	slices.SortFunc(rescues, func(a, b Rescue) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.subject, b.subject), cmp.Compare(a.Reason, b.Reason), a.FirstSeen.Compare(b.FirstSeen))
	})
	for _, r := range rescues {
		holds[r.Column] = widest(holds[r.Column], r.holds)
	}
	for i := range rescues {
		r := &rescues[i]
		if t := typeAt(columns, r.Column); t != nil {
			r.ColumnType = t.String()
		}
		r.holds = cmp.Or(holds[r.Column], r.ColumnType, schema.Of(schema.String).String())
		if r.Explanation = explanation(r.Reason, r.ColumnType); r.subject == rescue.NotUTF8 {
			r.Explanation = "does not parse as UTF-8"
		}
	}
	return rescues
}
