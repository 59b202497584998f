package batch

import (
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// readFolders are the folder columns to fill: those that the option lists, or else those of the schema.
func (j *job) readFolders() []string {
	if listed := j.config.Options.Schema.PartitionColumns; listed != nil {
		return listed
	}
	return j.folders
}

// folderColumns types the keys that may become columns: those listed, and for a first schema all that files have.
func (j *job) folderColumns(files []*file) schema.Type {
	o := j.config.Options.Schema
	seen, classes := &evolve.Shape{}, map[int]column.Class{}
	for _, name := range o.PartitionColumns {
		seen.Field(name)
	}
	discovers := o.PartitionColumns == nil && j.stored == nil
	for _, f := range files {
		for _, node := range decode.FolderValues(f.Key) {
			name := string(node.Name)
			i := slices.IndexFunc(seen.Fields, func(s *evolve.Shape) bool { return strings.EqualFold(s.Name, name) })
			if i < 0 && discovers && (o.Pinned == "" || j.given.Find(name) >= 0) {
				i = len(seen.Fields)
				seen.Field(name)
			}
			if i >= 0 && node.Kind != value.Null && j.policy.InferTypes {
				classes[i] = classes[i].Merge(j.rules.Classify(node.Kind, node.Text))
			}
		}
	}
	columns := schema.StructOf()
	for i, s := range seen.Fields {
		if !j.matches.Excludes(s.Name) {
			t, formatted := column.FormattedType(o.ColumnFormats, []string{s.Name})
			if !formatted {
				t = classes[i].Type()
			}
			columns.Add(s.Name, t, j.policy.Reserved...)
		}
	}
	return columns
}

// adoptFolders makes sure that the schema has the folder columns.
func (j *job) adoptFolders() {
	if j.stored != nil && len(j.config.Options.Schema.PartitionColumns) == 0 {
		return
	}
	files := j.sample
	if files == nil {
		files = j.files
	}
	for _, f := range j.folderColumns(files).Fields {
		i := j.data.Find(f.SourceName())
		if i < 0 {
			j.data, i = j.data.Clone(), len(j.data.Fields)
			j.data.Add(f.SourceName(), f.Type, j.policy.Reserved...)
		}
		if name := j.data.Fields[i].Name; !slices.Contains(j.folders, name) {
			j.folders = append(j.folders, name)
		}
	}
}

func factKind(fact options.Fact) schema.Kind {
	switch fact {
	case options.FileSize:
		return schema.Long
	case options.FileModificationTime, options.IngestedAt:
		return schema.Timestamp
	default:
		return schema.String
	}
}
