package batch

import (
	"context"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/text/display"
)

// checkNames warns of the names in --exclude-columns and --parse-json that do not do what they were given for.
func (j *job) checkNames(ctx context.Context) {
	unparsed := j.matches.TakeUnparsed()
	for _, u := range unparsed {
		if j.warner.fresh("unparsed " + u.Field + " " + u.Excluded) {
			j.config.Log.Warn(j.explainUnparsed(u))
		}
	}
	matched, unmatched := j.matches.Sort()
	for _, name := range matched {
		if j.dry || j.notedMatches[name] {
			continue
		}
		// The rows are good without the note, and the next batch tries again.
		if err := j.noteMatch(ctx, name.Flag, name.Path); err != nil {
			j.config.Log.Warn(fmt.Sprintf("The schema store could not note that %s %s has matched: %v", name.Flag, name.Path, err))
		} else {
			j.notedMatches[name] = true
		}
	}
	if len(unmatched) == 0 || !j.sawRows() {
		return
	}
	for _, name := range unmatched {
		explained := slices.ContainsFunc(unparsed, func(u fit.Unparsed) bool { return name.Name == fit.Name{Flag: fit.ExcludeFlag, Path: u.Excluded} })
		if explained || !j.warner.fresh("unmatched "+name.Flag+" "+name.Path) {
			continue
		}
		// A store that does not answer leaves the name in doubt, and so warned of.
		if earlier, _ := j.hasMatched(ctx, name.Flag, name.Path); earlier {
			j.matches.Add(name.Name)
			j.notedMatches[name.Name] = true
		} else {
			j.config.Log.Warn(explainUnmatched(name))
		}
	}
}

func explainUnmatched(name fit.Unmatched) string {
	what, remedy := "nothing was parsed", "A nested field is named by its whole path, such as customer.details"
	if name.Flag == fit.ExcludeFlag {
		what, remedy = "nothing was kept out", "A nested field is named by its whole path, such as customer.email, or at any depth by **.email"
	}
	if name.Nearest != "" {
		remedy = "The nearest field is " + name.Nearest
	}
	return fmt.Sprintf("%s has matched no field so far, so %s by it. %s", display.Command(name.Flag, name.Path), what, remedy)
}

func (j *job) explainUnparsed(u fit.Unparsed) string {
	return fmt.Sprintf("%s keeps nothing out of %s, whose JSON is text inside a string or bytes. To reach inside it, load with %s. "+
		"Rows that were loaded without that have the whole text, until their files are replayed",
		display.Command(fit.ExcludeFlag, u.Excluded), u.Field, listFlag(fit.ParseFlag, j.config.Options.Schema.ParseJSON, u.Field))
}
