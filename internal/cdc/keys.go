package cdc

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// key is a column of --keys: first its name, and then those that --rename reads into it.
type key []string

// fieldKeys leaves out the keys that --column computes or --path-pattern captures, which records need not have.
func fieldKeys(o options.Options) (keys []key) {
	for _, name := range o.Keyed.Keys {
		k := key{name}
		computed := slices.ContainsFunc(o.Shaping.Columns, func(c options.Named) bool { return k.goesBy(c.Name) })
		if computed || strings.Contains(strings.ToLower(o.Files.PathPattern), "{"+strings.ToLower(name)) {
			continue
		}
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
	return strings.EqualFold(schema.CleanName(strings.Trim(a, "`")), schema.CleanName(strings.Trim(b, "`")))
}
