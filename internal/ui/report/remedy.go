package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// Remedy is a way to mend something. Advice reads as a lead-in to Command, which is empty if a person must choose.
type Remedy struct {
	Advice  string `json:"advice,omitempty"`
	Command string `json:"command,omitempty"`
}

// explanation says in words why values were rescued. columnType is empty if there is no such column.
func explanation(reason rescue.Reason, columnType string) string {
	columnType = cmp.Or(columnType, "the column")
	switch reason {
	case rescue.TypeMismatch:
		return "does not fit " + columnType
	case rescue.Rounded:
		return "was rounded to fit " + columnType
	case rescue.NewColumn:
		return "had no column"
	case rescue.CaseMismatch:
		return "is spelled in another case"
	case rescue.RepeatedKey:
		return "appears twice in one record"
	case rescue.EmptyObject:
		return "is an empty object with no column"
	case rescue.OverLimit:
		return "has more fields than the limit"
	case rescue.Surplus:
		return "is a cell beyond the header"
	case rescue.NotAsFolder:
		return "differs from its key=value folder"
	case rescue.Corrupt:
		return "does not parse"
	case rescue.ShortRow:
		return "is null in rows that have fewer cells than the header"
	case rescue.NotJSON:
		return "is not JSON, which --parse-json expects"
	case rescue.ExpressionError:
		return "could not be computed"
	}
	return strings.ReplaceAll(string(reason), "_", " ")
}

func (p *Pipeline) prescribe(r *Rescue) {
	if r.Column == OtherColumns {
		r.Advice = "These keys look like data: give their object a MAP or STRING type"
		return
	}
	var remedies []Remedy
	for _, step := range r.steps() {
		remedies = append(remedies, p.spell(r, p.besidePartitions(r, p.besideComputed(r, step))))
	}
	if len(remedies) > 0 {
		r.Remedy = remedies[0]
	}
	if len(remedies) > 1 {
		r.Alternative = &remedies[1]
	}
}

// step is a remedy before it is spelled: a retype to a type, reading with other flags, or both.
type step struct {
	advice string
	ddl    string
	flags  []string
	// reread marks a step that has to read the files again.
	reread bool
}

// besideComputed changes a retype for a field whose name is that of a computed or generated column, which the retype would change instead.
func (p *Pipeline) besideComputed(r *Rescue, s step) step {
	const thenReplay = ". Then, to read these files again"
	switch {
	case s.ddl == "":
		return s
	case slices.ContainsFunc(p.head.Rules, func(of rule.Rule) bool { return of.Kind == rule.Generated && of.Name == r.Column }):
		return step{advice: "The column has the value that the table generates"}
	case !p.computed().Replace(r.Column):
		return s
	case r.Reason == rescue.NewColumn && p.computed().Has(r.Column):
		return step{advice: "A computed column has its name, so run the load with " + display.Command(advice.RenameAside(r.Column)...) + thenReplay, reread: true}
	case s.flags != nil:
		return step{advice: "Run the load with " + display.Command(s.flags...) + thenReplay, reread: true}
	}
	return step{advice: "Add " + display.Command(r.Column+" "+s.ddl) + " to the load's --schema-hints, or change it in --schema, and run it" + thenReplay, reread: true}
}

// besidePartitions takes back a retype that would be refused, of a column from which an Iceberg table's partitions come.
func (p *Pipeline) besidePartitions(r *Rescue, s step) step {
	from := typeAt(p.columns, r.Column)
	to, err := schema.ParseType(s.ddl)
	if err != nil || from == nil || !dialect.Of(p.head.Metadata).ForbidsRetype(p.head.PartitionBy, r.Column, *from, to) {
		return s
	}
	return step{advice: advice.NewTableFor(r.Column, s.ddl)}
}

func (r *Rescue) steps() []step {
	retype := step{advice: "To change the column to " + r.holds, ddl: r.holds}
	if r.holds == r.ColumnType {
		retype.advice = "To move the values that now fit into the column"
	}
	switch r.Reason {
	case rescue.TypeMismatch, rescue.Rounded:
		return r.misfitSteps(retype)
	case rescue.EmptyObject:
		// A column made now would have to be text, and so would the fields that come later.
		return []step{{advice: "Nothing needs doing: it gets a column with its first field"}}
	case rescue.ShortRow:
		return []step{{advice: "If the files were cut short, have them written again in full, and then", reread: true}}
	case rescue.NotJSON:
		return []step{{advice: "The text is in the rescued data; only the files' producer can mend it, unless it is just deeper than --max-depth"}}
	case rescue.ExpressionError:
		return []step{{advice: mendExpression + ", and run the load with it. Then, to read these files again", reread: true}}
	case rescue.NewColumn:
		if r.ColumnType == "" {
			retype.advice = "To give it a column"
		}
		if r.RenamedFrom != "" {
			pair := renamePair(r.Column, r.RenamedFrom)
			return []step{{advice: renameAdvice(r.RenamedFrom), flags: []string{"--rename", pair}}, retype}
		}
		return []step{retype}
	case rescue.CaseMismatch:
		return []step{{advice: "To load every spelling (give the load the same flag)", ddl: r.ColumnType, flags: []string{"--reader-case-sensitive=false"}}}
	case rescue.OverLimit:
		if r.flag == "--max-new-keys" {
			return []step{{advice: "If its keys are data, make it a map (or else raise --max-new-keys)", ddl: r.holds}}
		}
		return []step{{advice: "Raise --max-columns, or leave fields out with --exclude-columns"}}
	case rescue.RepeatedKey:
		return []step{{advice: "The column has the last value; only the files' producer can say which is right"}}
	case rescue.NotAsFolder:
		return []step{{advice: "The column has the folder's value; leave the key out of --partition-columns to load the record's"}}
	case rescue.Surplus, rescue.Corrupt:
		if r.subject == rescue.NotUTF8 {
			const advice = "If they are Western European text throughout, with no part or member in UTF-8, to read them so (or else name their own --encoding)"
			return []step{{advice: advice, flags: []string{"--encoding", "windows-1252"}, reread: true}}
		}
		return []step{{advice: "Once the files are corrected, or with the option that reads them added", reread: true}}
	}
	return nil
}

// misfitSteps puts the change of type first, because it alone also mends what running workers load next.
// But values that are only spelled in another way, such as 12,50, are better read than turned into text.
func (r *Rescue) misfitSteps(retype step) []step {
	keep := step{advice: "To keep " + r.ColumnType + " and convert them (give the load the same flag)", ddl: r.ColumnType}
	switch words, complete := advice.FlagWords(r.flag); {
	case r.ColumnType == "" || r.holds == r.ColumnType:
		return []step{retype}
	case r.castable && r.Reason == rescue.TypeMismatch:
		keep.flags = []string{"--cast"}
	case complete:
		keep.flags = words
		return []step{keep, retype}
	case r.flag != "":
		keep = step{advice: fmt.Sprintf("To keep %s, give their pattern as %s to the load, and to a retype to %[1]s", r.ColumnType, r.flag)}
	default:
		return []step{retype}
	}
	return []step{retype, keep}
}

func (p *Pipeline) spell(r *Rescue, s step) Remedy {
	remedy, flags := Remedy{Advice: s.advice}, s.flags
	var lines []string
	if s.ddl != "" {
		lines = append(lines, p.commands.Line("retype", append([]string{r.Column + " " + s.ddl}, flags...)...))
	} else if flags != nil && !s.reread {
		// The table remembers a rename. Given to a replay, it would take the place of the load's own.
		lines, flags = append(lines, p.commands.Line("retype", flags...)), nil
	}
	// Without a rescue column the values are only in the files.
	reread := s.reread || r.Dropped && len(lines) > 0
	if err := p.head.CheckRewrite(true); err != nil && (reread || len(lines) > 0) {
		return Remedy{Advice: "Silt can't mend this in place: " + strings.TrimSuffix(err.Error(), ".")}
	}
	switch obstacle := p.obstacleToReplay(r); {
	case !reread:
	case obstacle != "" && r.Reason == rescue.ExpressionError:
		remedy.Advice = mendExpression + ", for files to come (these can't be read again, because " + obstacle + ")"
	case obstacle != "" && s.reread:
		remedy.Advice = "These files can't be read again, because " + obstacle
	case obstacle != "":
		remedy.Advice += ", for files to come (these can't be read again, because " + obstacle + ")"
	default:
		if r.rereadable < r.Files {
			remedy.Advice += fmt.Sprintf(" (but for %s, cleaned from the source or appended to)", display.Count(r.Files-r.rereadable, "file"))
		}
		lines = append(lines, p.commands.Line("replay", slices.Concat(r.selector(), p.otherFormats(flags), flags)...))
	}
	remedy.Command = strings.Join(lines, " && ")
	return remedy
}

// otherFormats repeats the load's own --column-format beside a new one, which would otherwise take its place.
func (p *Pipeline) otherFormats(flags []string) (repeated []string) {
	const name = "column-format"
	if sources := p.head.Manifest.Sources; len(sources) > 0 && slices.Contains(flags, "--"+name) {
		column, _, _ := strings.Cut(flags[len(flags)-1], "=")
		for format := range strings.Lines(sources[0].Options[name]) {
			if !strings.HasPrefix(format, column+"=") {
				repeated = append(repeated, "--"+name, strings.TrimSpace(format))
			}
		}
	}
	return repeated
}

// obstacleToReplay says why a replay of a rescue's files would be refused, or would lose rows.
func (p *Pipeline) obstacleToReplay(r *Rescue) string {
	switch {
	case p.pathless:
		return "no column says which file a row came from"
	case r.rereadable == 0:
		return "they were cleaned from the source, or the table also has their earlier versions' rows"
	}
	return ""
}

// selector picks exactly the rescue's files for a replay. Options that mend those could garble their neighbours.
func (r *Rescue) selector() []string {
	if r.rereadable > maxNamed {
		return []string{"--rescued=" + r.subject}
	}
	return globsOf(r.urls)
}

func globsOf(urls []string) (globs []string) {
	for _, url := range urls {
		globs = append(globs, stores.EscapeGlob(url))
	}
	return globs
}

// renamePair is the value of --rename that reads a field into a sibling column.
func renamePair(field, column string) string {
	if path, err := schema.ParsePath(column); err == nil {
		column = schema.FormatPath(path[len(path)-1:])
	}
	return field + "=" + column
}

func renameAdvice(old string) string {
	return "If it is " + old + " under a new name, to merge the two"
}
