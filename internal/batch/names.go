package batch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
)

// checkNames warns of each name in --exclude-columns, --hash-columns or --parse-json that has matched no field, or that points
// inside JSON text that is not parsed. It notes in the schema store the names that have matched.
func (b *batch) checkNames(ctx context.Context) {
	b.warnOfHashedPaths()
	unparsed := b.matches.TakeUnparsed()
	for _, u := range unparsed {
		if b.warner.firstTime("unparsed " + u.Field + " " + u.Name.Flag + " " + u.Name.Path) {
			b.config.Log.Warn(b.explainUnparsed(u))
		}
	}
	matched, unmatched := b.matches.Divide()
	for _, name := range matched {
		if b.dry || b.notedMatches[name] {
			continue
		}
		// The rows are good without the note, and the next batch tries again.
		if err := b.noteMatch(ctx, name.Flag, name.Path); err != nil {
			b.config.Log.Warn(fmt.Sprintf("The schema store could not note that %s %s has matched: %v", name.Flag, name.Path, err))
		} else {
			b.notedMatches[name] = true
		}
	}
	if len(unmatched) == 0 || !b.sawRows() {
		return
	}
	for _, name := range unmatched {
		explained := slices.ContainsFunc(unparsed, func(u fit.Unparsed) bool { return name.Name == u.Name })
		if explained || !b.warner.firstTime("unmatched "+name.Flag+" "+name.Path) {
			continue
		}
		// If the schema store does not answer, warn anyway.
		if earlier, _ := b.hasMatched(ctx, name.Flag, name.Path); earlier {
			b.matches.Add(name.Name)
			b.notedMatches[name.Name] = true
		} else {
			b.config.Log.Warn(explainUnmatched(name))
		}
	}
}

func explainUnmatched(name fit.Unmatched) string {
	what, remedy := "nothing was parsed", "A nested field is named by its whole path, such as customer.details"
	if verb, protects := map[string]string{fit.ExcludeFlag: "kept out", fit.HashFlag: "hashed"}[name.Flag]; protects {
		what, remedy = "nothing was "+verb, "A nested field is named by its whole path, such as customer.email, or at any depth by **.email"
	}
	if name.Nearest != "" {
		remedy = "The nearest field is " + name.Nearest
	}
	return fmt.Sprintf("%s has matched no field so far, so %s by it. %s", display.Command(name.Flag, name.Path), what, remedy)
}

func (b *batch) explainUnparsed(u fit.Unparsed) string {
	effect := "keeps nothing out of"
	if u.Name.Flag == fit.HashFlag {
		effect = "hashes nothing in"
	}
	return fmt.Sprintf("%s %s %s, whose JSON is text inside a string or bytes. To reach inside it, load with %s. "+
		"Rows that were loaded without that have the whole text, until their files are replayed",
		display.Command(u.Name.Flag, u.Name.Path), effect, u.Field, listFlag(fit.ParseFlag, b.config.Options.Schema.ParseJSON, u.Field))
}

// matchedKey is the key of the object which notes that a name in an option, such as --exclude-columns ssn, has matched a field.
// An excluded field is in no schema, so without the note a later load could not tell the name from a typo.
func matchedKey(option, name string) string {
	sum := sha256.Sum256([]byte(option + "\n" + name))
	return fmt.Sprintf("_schemas/matched-%x", sum[:16])
}

// hasMatched reports whether noteMatch was ever called for a name.
func (l *Loader) hasMatched(ctx context.Context, option, name string) (bool, error) {
	_, err := l.config.Schemas.Stat(ctx, matchedKey(option, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// noteMatch records that a name in an option has met a field.
func (l *Loader) noteMatch(ctx context.Context, option, name string) error {
	note := spelling.JSON(map[string]string{"option": option, "name": name})
	if err := l.config.Schemas.Create(ctx, matchedKey(option, name), fmt.Appendf(nil, "v1\n%s\n", note)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
