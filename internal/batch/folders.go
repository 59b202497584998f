package batch

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// folderValues reads the key=value folders above a file. Of a repeated key the innermost counts.
func folderValues(key string) []value.Node {
	if !strings.Contains(key, "=") {
		return nil
	}
	var values []value.Node
	for folder := range strings.SplitSeq(path.Dir(key), "/") {
		name, text, ok := strings.Cut(folder, "=")
		if !ok || name == "" {
			continue
		}
		node := value.Node{Name: []byte(unescape(name)), Kind: value.Text, Text: []byte(unescape(text))}
		if text == "" || text == "__HIVE_DEFAULT_PARTITION__" {
			node.Kind, node.Text = value.Null, nil
		}
		values = append(slices.DeleteFunc(values, func(n value.Node) bool { return strings.EqualFold(string(n.Name), string(node.Name)) }), node)
	}
	return values
}

// unescape undoes Hive's %XX. A name such as 100% was never escaped.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return spelling.Text(text)
}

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
	seen := &fit.Shape{}
	for _, name := range o.PartitionColumns {
		seen.Field(name)
	}
	discovers := o.PartitionColumns == nil && j.stored == nil
	for _, f := range files {
		for _, node := range folderValues(f.Key) {
			name := string(node.Name)
			i := slices.IndexFunc(seen.Fields, func(s *fit.Shape) bool { return strings.EqualFold(s.Name, name) })
			if i < 0 && discovers && (o.Pinned == "" || j.given.Find(name) >= 0) {
				i = len(seen.Fields)
				seen.Field(name)
			}
			if i >= 0 && node.Kind != value.Null && (o.InferColumnTypes || j.kind.Traits.Typed || j.kind.Traits.TypedCells) {
				seen.Fields[i].Class = seen.Fields[i].Class.Merge(j.rules.Classify(node.Kind, node.Text))
			}
		}
	}
	columns := schema.StructOf()
	for _, s := range seen.Fields {
		if !j.matches.Excludes(s.Name) {
			t, formatted := column.FormattedType(o.ColumnFormats, []string{s.Name})
			if !formatted {
				t = s.Class.Type()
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

// constants appends the values that every row of a file gets, or of one member of it.
func (j *job) constants(dst []fit.Constant, f *file, member string) []fit.Constant {
	metadata := j.config.Options.Schema.MetadataColumns
	columns := j.layout.fit.Reserved[len(j.layout.fit.Reserved)-len(metadata):]
	for i, m := range metadata {
		dst = append(dst, fit.Constant{Column: columns[i], Value: j.fact(m.Fact, f, member)})
	}
	if len(j.layout.folders) == 0 {
		return dst
	}
	for _, node := range folderValues(f.Key) {
		if i := slices.IndexFunc(j.layout.folders, func(c schema.Field) bool {
			return strings.EqualFold(c.SourceName(), string(node.Name))
		}); i >= 0 {
			dst = append(dst, fit.Constant{Column: j.layout.folders[i].Name, Value: node})
		}
	}
	return dst
}

func (j *job) fact(fact options.Fact, f *file, member string) value.Node {
	instant := func(t time.Time) value.Node {
		return value.Node{Kind: value.Timestamp, Text: t.UTC().AppendFormat(nil, time.RFC3339Nano)}
	}
	switch fact {
	case options.FileName:
		return value.Node{Kind: value.String, Text: []byte(spelling.Path(path.Base(f.Key)))}
	case options.FileSize:
		return value.Node{Kind: value.Integer, Text: strconv.AppendInt(nil, f.Size, 10)}
	case options.FileModificationTime:
		return instant(f.Modified)
	case options.IngestedAt:
		return instant(j.started)
	case options.ArchiveMember:
		if member == "" {
			return value.Node{Kind: value.Null}
		}
		return value.Node{Kind: value.String, Text: []byte(member)}
	default:
		return value.Node{Kind: value.String, Text: []byte(spelling.Path(f.URL))}
	}
}
