// Package cdc reads the files of tools that capture a database's changes. It wraps a format's reader, and turns each
// record into a plain row with a few columns that say what happened to it, and when. A keyed table does the rest.
package cdc

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// The columns that are added to each row.
const (
	// opColumn has the tool's own letter for what happened.
	opColumn = "_op"
	// sequenceColumn has digits that put a key's changes in the tool's order.
	sequenceColumn  = "_sequence"
	changedAtColumn = "_changed_at"
	// phaseColumn is 0 in a full load and 1 in a change. It is added only to go before the columns of --sequence-by.
	phaseColumn = "_phase"
)

// tool is what one value of --cdc stands for.
type tool struct {
	formats  []string
	deleteOp string
	// wrap returns the tool's reading of a format.
	wrap func(formats.Kind, options.Options) (format.Format, error)
}

var tools = map[options.Tool]tool{
	options.DMS:      {[]string{"csv", "parquet"}, "D", newDMS},
	options.Debezium: {[]string{"json", "avro", "parquet"}, "d", newDebezium},
}

// Options adds the tool's order and deletes to any that the user gave. Its result is for reading files, and is not to be stored.
func Options(o options.Options) options.Options {
	k := &o.Keyed
	if k.CDC == "" {
		return o
	}
	given := slices.DeleteFunc(slices.Clone(k.SequenceBy), func(name string) bool { return name == sequenceColumn || name == phaseColumn })
	if k.SequenceBy = []string{sequenceColumn}; len(given) > 0 {
		k.SequenceBy = slices.Concat([]string{phaseColumn}, given, k.SequenceBy)
	}
	deletes := fmt.Sprintf("%s = '%s'", opColumn, tools[k.CDC].deleteOp)
	if k.DeleteWhen != "" {
		deletes += " OR (" + k.DeleteWhen + ")"
	}
	k.DeleteWhen = deletes
	return o
}

// hasPhase reports that the user has named an order, in options that have been through Options.
func hasPhase(o options.Options) bool { return slices.Contains(o.Keyed.SequenceBy, phaseColumn) }

// Columns are those that are added to each row, under options that have been through Options.
func Columns(o options.Options) schema.Type {
	t := schema.StructOf()
	if o.Keyed.CDC == "" {
		return t
	}
	t.Add(opColumn, schema.Of(schema.String))
	t.Add(sequenceColumn, schema.Of(schema.String))
	t.Add(changedAtColumn, schema.Of(schema.Timestamp))
	if hasPhase(o) {
		t.Add(phaseColumn, schema.Of(schema.Integer))
	}
	return t
}

// Wrap returns a format that reads the files of --cdc's tool. With no tool, it is the format itself.
func Wrap(kind formats.Kind, name options.Tool) formats.Kind {
	t, known := tools[name]
	if !known {
		return kind
	}
	wrapped := kind
	wrapped.New = func(o options.Options) (format.Format, error) {
		switch {
		case !slices.Contains(t.formats, kind.Name):
			return nil, fmt.Errorf("--cdc %s reads the formats %v, and these files are read as %s: check --cdc and --format", name, t.formats, kind.Name)
		case o.Schema.SingleVariantColumn != "":
			return nil, fmt.Errorf("--cdc %s needs the rows' columns, so it does not go with --single-variant-column", name)
		}
		return t.wrap(kind, o)
	}
	return wrapped
}
