package batch

import (
	"fmt"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/schema"
)

// checkHashedTypes refuses a column of --hash-columns that no hash would fit, be its type from the options or from the table.
func (b *batch) checkHashedTypes() error {
	o := b.config.Options.Schema
	if len(o.HashColumns) == 0 {
		return nil
	}
	givenBy := "--schema-hints"
	if o.Pinned != "" {
		givenBy = "--schema"
	}
	// The columns that --column-format would give a type. A mistake in a name is told elsewhere.
	var formats []schema.Hint
	for _, f := range o.ColumnFormats {
		path, _ := schema.ParsePath(f.Column)
		if t, ok := column.FormattedType(o.ColumnFormats, path); ok && b.data.At(path) == nil && b.given.At(path) == nil {
			formats = append(formats, schema.Hint{Path: path, Type: t})
		}
	}
	formatted, _ := schema.ApplyHints(schema.StructOf(), formats)
	for _, source := range []struct {
		columns schema.Type
		name    string
		advice  func(path string) string
	}{
		{b.given, givenBy, func(string) string { return "Make it a STRING there" }},
		{formatted, "--column-format", func(string) string { return "Leave that format out" }},
		{b.data, "the table", func(path string) string {
			return "To change it: " + retype(path, "STRING") + ". Its earlier rows keep their clear values until their files are replayed"
		}},
	} {
		hashed, err := fit.HashedColumns(o, b.kind.Traits, source.columns)
		if err != nil {
			return err
		}
		for _, c := range hashed {
			if !c.HoldsHashes() {
				return refusal.Of(options.Usagef("%s stores text in %s, which %s makes %s. %s", fit.HashFlag, c.Path, source.name, c.Type, source.advice(c.Path)))
			}
		}
	}
	return nil
}

// warnOfHashedFolders warns of a key=value folder whose key is hashed, since Silt must keep each file's path as it is.
func (b *batch) warnOfHashedFolders() {
	if len(b.config.Options.Schema.HashColumns) == 0 {
		return
	}
	for _, f := range b.files {
		for _, folder := range decode.FolderValues(f.Key) {
			if key := string(folder.Name); b.matches.Hashes(key) && b.warner.firstTime("hashed folder "+key) {
				b.config.Log.Warn(fmt.Sprintf("%s names %s, whose clear value is also in the name of a folder %[2]s=…. "+
					"Files' paths are not hashed, and are in the ledger, the logs and the table. To keep the value out of those, rename the folders", fit.HashFlag, key))
			}
		}
	}
}
