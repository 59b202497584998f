package batch

import (
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// folderNames names the columns to fill from key=value folders: those of --partition-columns, or else those of the schema.
func (b *batch) folderNames() []string {
	if listed := b.config.Options.Schema.PartitionColumns; listed != nil {
		return listed
	}
	return b.folders
}

// folderColumns returns a typed column for each key of --partition-columns. Without that option,
// and while no schema is stored, it does so for each key=value folder above any of the files.
func (b *batch) folderColumns(files []*file) schema.Type {
	o := b.config.Options.Schema
	seen, classes := &evolve.Shape{}, map[int]column.Class{}
	for _, name := range o.PartitionColumns {
		seen.Field(name)
	}
	discovers := o.PartitionColumns == nil && b.stored == nil
	for _, f := range files {
		for _, node := range decode.FolderValues(f.Key) {
			name := string(node.Name)
			i := slices.IndexFunc(seen.Fields, func(s *evolve.Shape) bool { return strings.EqualFold(s.Name, name) })
			if i < 0 && discovers && (o.Pinned == "" || b.given.Find(name) >= 0) {
				i = len(seen.Fields)
				seen.Field(name)
			}
			if i >= 0 && node.Kind != value.Null && b.policy.InferTypes {
				classes[i] = classes[i].Merge(b.rules.Classify(node.Kind, node.Text))
			}
		}
	}
	columns := schema.StructOf()
	for i, s := range seen.Fields {
		if !b.matches.Excludes(s.Name) {
			t, formatted := column.FormattedType(o.ColumnFormats, []string{s.Name})
			if b.matches.Hashes(s.Name) {
				t = schema.Of(schema.String)
			} else if !formatted {
				t = classes[i].Type()
			}
			columns.Add(s.Name, t, b.policy.Reserved...)
		}
	}
	return columns
}

// addFolderColumns makes sure that the schema has the folder columns.
func (b *batch) addFolderColumns() {
	if b.stored != nil && len(b.config.Options.Schema.PartitionColumns) == 0 {
		return
	}
	files := b.sample
	if files == nil {
		files = b.files
	}
	for _, f := range b.folderColumns(files).Fields {
		i := b.data.Find(f.SourceName())
		if i < 0 {
			b.data, i = b.data.Clone(), len(b.data.Fields)
			b.data.Add(f.SourceName(), f.Type, b.policy.Reserved...)
		}
		if name := b.data.Fields[i].Name; !slices.Contains(b.folders, name) {
			b.folders = append(b.folders, name)
		}
	}
}
