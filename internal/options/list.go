package options

import (
	"fmt"
	"slices"
	"strings"
)

// split cuts s at each sep outside backticks, and trims the parts. Blank parts are left out.
func split(s string, sep rune) []string {
	quoted := false
	var parts []string
	for part := range strings.FieldsFuncSeq(s, func(r rune) bool {
		quoted = quoted != (r == '`')
		return r == sep && !quoted
	}) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func list[T any](field *[]T, placeholder string, parse func(string) (T, error), spell func(T) string) value {
	return listOf(field, placeholder, ",", func(s string) []string { return split(s, ',') }, parse, spell)
}

func listOf[T any](field *[]T, placeholder, joiner string, cut func(string) []string, parse func(string) (T, error), spell func(T) string) value {
	v := bind(field, placeholder, func(s string) (items []T, err error) {
		for _, part := range cut(s) {
			item, err := parse(part)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}, func(items []T) string {
		parts := make([]string, len(items))
		for i, item := range items {
			parts[i] = spell(item)
		}
		return strings.Join(parts, joiner)
	})
	v.joiner = joiner
	return v
}

// SplitNames reads a list of columns as the options do, for a command's own flag.
func SplitNames(s string) []string { return split(s, ',') }

func names(field *[]string) value {
	return list(field, "NAMES", func(s string) (string, error) { return s, nil }, func(s string) string { return s })
}

// terms is names for --partition-by, whose bucket(16, id) has a comma of its own.
func terms(field *[]string) value {
	cut := func(s string) (joined []string) {
		for _, part := range split(s, ',') {
			if last := len(joined) - 1; last >= 0 && strings.Count(joined[last], "(") > strings.Count(joined[last], ")") && strings.Contains(part, ")") {
				joined[last] += ", " + part
			} else {
				joined = append(joined, part)
			}
		}
		return joined
	}
	return listOf(field, "NAMES", ",", cut, func(s string) (string, error) { return s, nil }, func(s string) string { return s })
}

// notGiven spells a nil list, where that differs from an empty one.
const notGiven = "="

// optionalNames is nil until it is given, and empty when it is given as no text.
func optionalNames(field *[]string) value {
	v := names(field)
	set, get := v.set, v.get
	v.set = func(s string) error {
		err := set(s)
		*field = append([]string{}, *field...)
		return err
	}
	v.get = func() string {
		if *field == nil {
			return notGiven
		}
		return get()
	}
	return v
}

func renames(field *[]Rename) value {
	return list(field, "FIELD=COLUMN", func(s string) (Rename, error) {
		sides := split(s, '=')
		if len(sides) != 2 {
			return Rename{}, fmt.Errorf("%q must be the field's name in the files, '=' and the column's name, such as total=amount", s)
		}
		return Rename{From: sides[0], To: sides[1]}, nil
	}, func(r Rename) string { return r.From + "=" + r.To })
}

// lines is a list whose items may hold commas, so that each takes a flag, a YAML item or a line of its own.
func lines[T any](field *[]T, placeholder string, parse func(string) (T, error), spell func(T) string) value {
	return listOf(field, placeholder, "\n", func(s string) []string { return split(s, '\n') }, parse, spell)
}

func globs(field *[]string) value {
	return lines(field, "GLOB", func(s string) (string, error) { return s, checkGlob(s) }, func(s string) string { return s })
}

func columnFormats(field *[]ColumnFormat) value {
	return lines(field, "NAME=PATTERN", func(s string) (ColumnFormat, error) {
		sides := split(s, '=')
		if len(sides) != 2 {
			return ColumnFormat{}, fmt.Errorf("%q must be a column's name, '=' and its pattern, such as day=dd/MM/yyyy", s)
		}
		return ColumnFormat{Column: sides[0], Pattern: sides[1]}, nil
	}, func(f ColumnFormat) string { return f.Column + "=" + f.Pattern })
}

var facts = []Fact{FilePath, FileName, FileSize, FileModificationTime, IngestedAt, ArchiveMember, RowNumber}

func metadataColumns(field *[]MetadataColumn) value {
	v := list(field, "NAME=FACT", parseMetadataColumn, func(c MetadataColumn) string { return c.Name + "=" + string(c.Fact) })
	set := v.set
	v.set = func(s string) error {
		if key(s) == "none" {
			s = ""
		}
		if err := set(s); err != nil {
			return err
		}
		for i, c := range *field {
			if slices.ContainsFunc((*field)[:i], func(earlier MetadataColumn) bool { return strings.EqualFold(earlier.Name, c.Name) }) {
				return fmt.Errorf("two columns are named %q", c.Name)
			}
		}
		return nil
	}
	return v
}

// parseMetadataColumn reads NAME=FACT, or a fact alone, which gets its usual name.
func parseMetadataColumn(s string) (MetadataColumn, error) {
	name, spelled, named := strings.Cut(s, "=")
	if !named {
		spelled = s
	}
	if key(spelled) == key("_source_file") {
		spelled = string(FilePath)
	}
	fact, err := Choose(spelled, facts)
	switch name = strings.TrimSpace(name); {
	case err != nil:
		return MetadataColumn{}, fmt.Errorf("%q is not a fact about a file: %w", spelled, err)
	case name == "":
		return MetadataColumn{}, fmt.Errorf("%q needs a column name before the '='", s)
	case named:
		return MetadataColumn{name, fact}, nil
	case fact == FilePath:
		return MetadataColumn{"_source_file", fact}, nil
	}
	return MetadataColumn{"_" + string(fact), fact}, nil
}
