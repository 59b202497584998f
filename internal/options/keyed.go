package options

import (
	"maps"
	"slices"
)

// Keyed says how records change a table that keeps the latest row of each key.
type Keyed struct {
	Keys, SequenceBy []string
	// KeysByTable takes the place of Keys where tables are routed, until Of picks one table's.
	KeysByTable []TableKeys
	// unlisted is the table that Of did not find.
	unlisted string
	// DeleteWhen is a condition in Spark SQL.
	DeleteWhen      string
	CDC             Tool
	DeletionVectors bool
}

// Tool is a program that writes change files.
type Tool string

// The values of --cdc.
const (
	DMS      Tool = "dms"
	Debezium Tool = "debezium"
)

// On reports whether the table is keyed.
func (k Keyed) On() bool { return len(k.Keys) > 0 || len(k.KeysByTable) > 0 }

// keyedOptions say what the records of a keyed table mean, so a run that leaves one out keeps the stored value.
var keyedOptions = []string{"keys", "sequence-by", "delete-when", "cdc"}

// WithKeyed returns settings with the options of a keyed table that only the earlier ones have.
func WithKeyed(settings, earlier Settings) Settings {
	joined := Settings{}
	for _, name := range keyedOptions {
		if earlier[name] != "" {
			joined[name] = earlier[name]
		}
	}
	maps.Copy(joined, settings)
	return joined
}

// CheckKeyed refuses options of a keyed table that don't go together. Parse can't, since the stored options may supply the rest.
func (o Options) CheckKeyed() error {
	k := o.Keyed
	switch {
	case !k.On():
		if given := o.settings(func(p option) bool { return p.group == GroupKeyed }); len(given) > 0 {
			return Usagef("--%s needs --keys: name the columns that identify a row, such as --keys id", slices.Min(slices.Collect(maps.Keys(given))))
		}
	case len(k.KeysByTable) > 0:
		return k.notPicked()
	case len(k.SequenceBy) == 0 && k.CDC == "":
		return Usagef("--keys needs --sequence-by: name the columns that put a key's changes in order, such as --sequence-by updated_at")
	case len(o.Schema.PathColumns()) == 0:
		return Usagef("--keys settles ties by each row's file: keep file_path in --metadata-columns")
	case o.Files.OnOverwrite == OverwriteReplace:
		return Usagef("--on-overwrite replace takes a file's rows back, which a keyed table can't. To apply a changed file's records: --on-overwrite append")
	}
	return nil
}
