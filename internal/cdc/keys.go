package cdc

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/schema"
)

// key is a column of --keys: first its name, and then those that --rename reads into it.
type key []string

// fieldKeys leaves out the keys that --column computes or --path-pattern captures, which records need not have.
func fieldKeys(o options.Options) []key {
	var captures []schema.Field
	if pattern, err := pathpattern.Parse(o.Files.PathPattern); o.Files.PathPattern != "" && err == nil { // The loader refuses a bad one.
		captures = pattern.Columns()
	}
	return keysNamed(o, slices.DeleteFunc(slices.Clone(o.Keyed.Keys), func(name string) bool {
		computed := slices.ContainsFunc(o.Shaping.Columns, func(c options.Named) bool { return sameName(name, c.Name) })
		return computed || slices.ContainsFunc(captures, func(f schema.Field) bool { return sameName(name, f.Name) })
	}))
}

// keyInputs are the keys, and the fields from which any are computed.
func keyInputs(o options.Options) []key {
	return keysNamed(o, shape.Sources(o.Shaping.Columns, o.Keyed.Keys...))
}

func keysNamed(o options.Options, names []string) (keys []key) {
	for _, name := range names {
		k := key{name}
		for _, r := range o.Schema.Renames {
			if sameName(r.To, name) {
				k = append(k, r.From)
			}
		}
		keys = append(keys, k)
	}
	return keys
}

func (k key) goesBy(field string) bool {
	return slices.ContainsFunc(k, func(name string) bool { return sameName(name, field) })
}

func sameName(a, b string) bool {
	return fieldmeta.SameColumn(strings.Trim(a, "`"), strings.Trim(b, "`"))
}
