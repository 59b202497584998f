package options

import (
	"maps"
	"slices"
)

// A lasting option protects people, so forgetting it must not turn it off. A run that leaves it out
// keeps the stored value. One that gives it as no text lifts it, and that is stored like any other value.

func lastingNames(field *[]string) value {
	v := optionalNames(field)
	v.lasts = true
	return v
}

// Protecting names the option that keeps some fields' values out of all that Silt writes, or is empty if none does.
// Text in which fields can't be told apart, such as a corrupt record, must then be withheld.
func (s Schema) Protecting() string {
	switch {
	case len(s.ExcludeColumns) > 0:
		return "--exclude-columns"
	case len(s.HashColumns) > 0:
		return "--hash-columns"
	}
	return ""
}

// Keeping gives each lasting option that o leaves out, and each of keyedOptions, its value in the first of the stored settings that has one.
func (o Options) Keeping(stored ...Settings) Options {
	for _, p := range table(&o) {
		for _, settings := range stored {
			if given, set := settings[p.name]; set && p.isLeftOut() {
				_ = p.value.set(given) // It was checked before it was stored.
			}
		}
	}
	return o
}

// isLeftOut reports that an option is to keep its stored value.
func (p option) isLeftOut() bool {
	return p.value.lasts && p.value.get() == notGiven || slices.Contains(keyedOptions, p.name) && p.value.get() == ""
}

// KeptBeyond returns the lasting options that are in force in o, and that the given ones leave out.
func (o Options) KeptBeyond(given Options) Settings {
	kept := o.settings(func(p option) bool { return p.value.lasts && given.option(p.name).value.get() == notGiven })
	maps.DeleteFunc(kept, func(_, names string) bool { return names == "" })
	return kept
}

// WithLasting returns settings with the lasting options that only the earlier ones have.
func WithLasting(settings, earlier Settings) Settings {
	joined := Default().Keeping(earlier).settings(func(p option) bool { return p.value.lasts })
	maps.Copy(joined, settings)
	return joined
}
