package load

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/display"
	"github.com/silt/silt/internal/fit"
	"github.com/silt/silt/internal/rescue"
	"github.com/silt/silt/internal/schema"
)

const (
	// quietTime is how long the same warning is not given again.
	quietTime = time.Hour
	// maxWarnings is how many findings one batch warns of.
	maxWarnings = 20
)

// warner tells the user of a batch's surprises, each once and with a count.
type warner struct {
	log  *slog.Logger
	said map[string]time.Time
}

func (w *warner) fresh(topic string) bool {
	if time.Since(w.said[topic]) < quietTime {
		return false
	}
	if w.said == nil || len(w.said) > 10_000 {
		w.said = map[string]time.Time{}
	}
	w.said[topic] = time.Now()
	return true
}

// keptType warns of a hint, or a column of --schema, that the schema contradicts.
func (w *warner) keptType(c schema.Change) {
	if w.fresh("type " + c.Column) {
		w.log.Warn(fmt.Sprintf("%s is %s in the table and stays so, although the options say %s. To change it: %s", c.Column, c.From, c.To, retype(c.Column, c.To)))
	}
}

func retype(column, ddl string) string {
	return display.Command("silt", "retype", "TABLE", column+" "+ddl)
}

// listFlag spells a flag with one more item in its list, since a value given anew takes the place of the old.
func listFlag(flag string, items []string, added string) string {
	return display.Command(flag, strings.Join(append(slices.Clip(items), added), ","))
}

// warning is a finding summed over a batch, with where it was first met.
type warning struct {
	fit.Finding
	first *file
}

func (j *job) warnings() []*warning {
	type topic struct {
		column string
		reason rescue.Reason
	}
	var all []*warning
	byTopic := map[topic]*warning{}
	for _, f := range j.files {
		if !f.wanted || !f.loaded() {
			continue
		}
		for _, finding := range f.findings {
			t := topic{finding.Column, finding.Reason}
			if sum := byTopic[t]; sum != nil {
				sum.Add(finding.Finding)
			} else {
				byTopic[t] = &warning{finding, f}
				all = append(all, byTopic[t])
			}
		}
	}
	return all
}

func (w *warner) report(j *job) {
	for _, c := range slices.Concat(j.evolved, j.layout.changes) {
		switch {
		case c.Kind == schema.Widened:
			w.log.Warn(fmt.Sprintf("%s is widened from %s to %s. A table with a widened column can't be read by delta-rs, nor by other engines that lack Delta's typeWidening feature", c.Column, c.From, c.To))
		case c.RenamedFrom != "":
			w.log.Warn(fmt.Sprintf("%s: %s went null as new column %s appeared, which is a likely rename. To read both into one column: %s",
				c.File, c.RenamedFrom, c.Column, display.Command("silt", "retype", "TABLE", "--rename", c.Column+"="+c.RenamedFrom)))
		}
	}
	w.reportSpellings(j)
	said := 0
	for _, warning := range j.warnings() {
		// An empty object that is kept needs nothing done, and gets its column with its first field.
		if warning.Reason == rescue.EmptyObject && !warning.Dropped || !w.fresh(string(warning.Reason)+" "+warning.Column) {
			continue
		}
		if said++; said > maxWarnings {
			w.log.Warn("More columns had values rescued or dropped: `silt rescued TABLE` lists them all")
			break
		}
		w.log.Warn(fmt.Sprintf("%s line %d: %s", warning.first.placeOf(topicOf(warning.Finding)), warning.Line, j.explain(warning)))
	}
	w.reportNotices(j.files)
	w.reportMembers(j)
}

func (w *warner) reportSpellings(j *job) {
	if j.inferred == nil {
		return
	}
	columns := slices.Sorted(maps.Keys(j.inferred.Advice))
	for _, name := range columns[:min(len(columns), maxWarnings)] {
		w.log.Warn(fmt.Sprintf("%s is inferred as STRING. %s. Once the column exists, `silt retype TABLE` changes its type", name, j.inferred.Advice[name]))
	}
}

func (w *warner) reportNotices(files []*file) {
	var texts []string
	first, count := map[string]*file{}, map[string]int64{}
	for _, f := range filter(files, func(f *file) bool { return f.wanted && len(f.notices) > 0 }) {
		for _, text := range f.notices {
			if count[text]++; first[text] == nil {
				first[text], texts = f, append(texts, text)
			}
		}
	}
	for _, text := range texts {
		if w.fresh(text) {
			w.log.Warn(fmt.Sprintf("%s: %s (%s)", first[text].placeOf(text), text, display.Count(count[text], "file")))
		}
	}
}

// explain says what happened to the values and what to do.
func (j *job) explain(w *warning) string {
	fate := "rescued"
	if w.Dropped {
		fate = "dropped"
	}
	fate += " (" + display.Count(w.Rows, "row") + ")."
	var what, remedy string
	switch w.Reason {
	case rescue.TypeMismatch:
		what = fmt.Sprintf("%s does not fit %s, which is %s, so it was", w.Example, w.Column, w.ColumnType)
	case rescue.Rounded:
		what = fmt.Sprintf("%s is stored in %s as the nearest %s, and its own spelling was", w.Example, w.Column, w.ColumnType)
	case rescue.NewColumn:
		what = w.Column + " has no column, so it was"
	case rescue.CaseMismatch:
		what = w.Column + " is spelled in another case, so it was"
	case rescue.RepeatedKey:
		what = w.Column + " has more than one value in a record, and the others were"
	case rescue.EmptyObject:
		what = w.Column + " is an empty object with no column yet, so it was"
	case rescue.NotJSON:
		what = fmt.Sprintf("%s in %s is not JSON, or nests more deeply than --max-depth, so --parse-json could not read it and it was", w.Example, w.Column)
	case rescue.Surplus:
		what, remedy = "a row has more cells than the header, so the rest, from "+w.Column+", were", " Check --sep and --quote."
	case rescue.NotAsFolder:
		what = w.Column + " differs from the key=value folder of that name, so the record's value was"
	case rescue.OverLimit:
		return j.explainLimit(w, fate)
	case rescue.ShortRow:
		return explainShortRows(w)
	case rescue.Corrupt:
		what = w.first.corruptReason + ". Such records are corrupt, and their text was"
		if j.config.BadRecords != nil {
			fate = "filed under --bad-records-path (" + display.Count(w.Rows, "row") + ")."
		}
	}
	if w.Castable {
		remedy += " To convert such values: --cast."
	} else if w.Flag != "" && w.Reason != rescue.Corrupt {
		remedy += " To load such values: " + w.Flag + "."
	}
	if w.RenamedFrom != "" {
		remedy += fmt.Sprintf(" It is a likely rename of %s: %s.", w.RenamedFrom, display.Command("--rename", w.Column+"="+w.RenamedFrom))
	} else if w.Dropped && !j.plansRescue() {
		remedy += " To keep them: --rescued-data-column _rescued_data."
	} else if w.Type != "" && w.Type != w.ColumnType {
		remedy += " To give them a column that fits: " + retype(w.Column, w.Type)
	}
	return what + " " + fate + remedy
}

func (j *job) plansRescue() bool { return j.config.Options.Schema.RescuedDataColumn != "" }

func (j *job) explainLimit(w *warning, fate string) string {
	o := j.config.Options.Schema
	if w.Type == "" {
		return fmt.Sprintf("the table may have no more than %d columns (--max-columns), so further fields were %s If keys are really data, nest them in an object with a MAP hint.", o.MaxColumns, fate)
	}
	return fmt.Sprintf("%s has more new keys than --max-new-keys (%d) or --max-columns (%d) allow, so they were %s If its keys are really data, give it a MAP hint: %s",
		w.Column, o.MaxNewKeys, o.MaxColumns, fate, display.Command("--schema-hints", w.Column+" "+w.Type))
}
