package feeds

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// This file settles what stands where the user and a recipe give the same option.

// addedTo returns the user's options with the recipe's, and false if the two can't go together.
// They have the recipe's --path-glob-filter, because chooseFilter needs to know every match first.
func (r recipe) addedTo(given options.Options) (options.Options, bool) {
	given.Files.PathGlobFilter = ""
	if hints := r.settings["schema-hints"]; hints != "" {
		if r.settings["schema-hints"] = withoutHinted(hints, given.Schema.Hints); r.settings["schema-hints"] == "" {
			delete(r.settings, "schema-hints")
		}
	}
	o, err := given.Plus(r.settings)
	// With the user's pattern in place of the recipe's, the command could take another feed's files.
	pattern := r.settings["path-pattern"]
	return o, err == nil && (pattern == "" || pattern == o.Stored()["path-pattern"])
}

// withoutHinted leaves out a recipe's hints for the columns to which the user has given a type.
func withoutHinted(recipes, users string) string {
	theirs, _ := schema.ParseHints(users) // hints that do not parse fail the recipe's trial
	return strings.Join(slices.DeleteFunc(strings.Split(recipes, ", "), func(hint string) bool {
		return slices.ContainsFunc(theirs, func(h schema.Hint) bool {
			return slices.EqualFunc(h.Path, []string{hintedName(hint)}, strings.EqualFold)
		})
	}), ", ")
}

// chooseFilter keeps the --path-glob-filter that the user gave, unless several feeds have passed it: each command
// would then load the other feeds' files as its own, and --clean-source would remove them.
func (m *Match) chooseFilter(given string, several bool) {
	filter := &m.Options.Files.PathGlobFilter
	var advice string
	switch {
	case given == "" || given == *filter:
	case *filter == "":
		*filter = given
	case several:
		advice = "It has the recipe's --path-glob-filter in place of yours, which takes the files of several feeds."
	default:
		advice = "It keeps your --path-glob-filter, in place of the recipe's " + display.Command(*filter) + ", so check that yours takes no other files."
		*filter = given
	}
	if advice != "" {
		m.Advice = strings.TrimSpace(advice + " " + m.Advice)
	}
}
