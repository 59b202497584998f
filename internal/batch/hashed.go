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

// checkHashedTypes refuses a column of --hash-columns that no hash would fit, be its type from the options or from the table,
// and one that would not be hashed because it is computed.
func (b *batch) checkHashedTypes() error {
	o := b.config.Options.Schema
	if len(o.HashColumns) == 0 {
		return nil
	}
	for _, c := range b.config.Options.Shaping.Columns {
		// A column that replaces the field of its own name reads that field's hash, as it should.
		if name := schema.CleanName(c.Name); !b.steps.Reads(name) && b.matches.Hashes(name) {
			return refusal.Of(options.Usagef("%s names %s, but it hashes fields as they are read, and --column computes %[2]s afterwards. "+
				"Name the fields that the expression reads in its place", fit.HashFlag, c.Name))
		}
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
		{b.captures, "--path-pattern", func(path string) string { return "Capture it as {" + path + "}" }},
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

// warnOfHashedPaths warns of a hashed key=value folder or capture, since Silt must keep each file's path as it is.
func (b *batch) warnOfHashedPaths() {
	if len(b.config.Options.Schema.HashColumns) == 0 {
		return
	}
	warn := func(name string) {
		if b.matches.Hashes(name) && b.warner.firstTime("hashed path "+name) {
			b.config.Log.Warn(fmt.Sprintf("%s names %s, whose clear value is also in the files' paths. Those are not hashed, and are in "+
				"the ledger, the logs and the table. To keep the value out of them, rename the folders or files", fit.HashFlag, name))
		}
	}
	for _, capture := range b.captures.Fields {
		warn(capture.Name)
	}
	for _, f := range b.files {
		for _, folder := range decode.FolderValues(f.Key) {
			warn(string(folder.Name))
		}
	}
}
