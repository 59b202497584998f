package decode

import (
	"fmt"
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

// FolderValues reads the key=value folders above a file. Of a repeated key the innermost counts.
func FolderValues(key string) []value.Node {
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

// metadataColumns yields each fact, with the name of its column.
func (p *Plan) metadataColumns(yield func(string, options.Fact) bool) {
	metadata := p.Options.Schema.MetadataColumns
	// The metadata columns are the last of Reserved, in the option's order: see ownColumns in package batch.
	columns := p.Fit.Reserved[len(p.Fit.Reserved)-len(metadata):]
	for i, m := range metadata {
		if !yield(columns[i], m.Fact) {
			return
		}
	}
}

// rowNumberColumns finds the leaves that hold the one fact that is no constant.
func (p *Plan) rowNumberColumns(fitted *column.Batch) (leaves []*column.Leaf, err error) {
	if p.Peek {
		return nil, nil
	}
	for name, fact := range p.metadataColumns {
		if fact != options.RowNumber {
			continue
		}
		if t := p.Fit.Type.Child(name); t.Kind != schema.Long {
			return nil, fmt.Errorf("column %s is %s, and row_number is a BIGINT: name another in --metadata-columns", name, t)
		}
		i := slices.IndexFunc(fitted.Root.Children, func(n *column.Node) bool { return n.Field.Name == name })
		leaves = append(leaves, fitted.Root.Children[i].Leaf)
	}
	return leaves, nil
}

// appendConstants appends the values that every row of a file gets, or of one member of it.
func (p *Plan) appendConstants(dst []fit.Constant, f *File, member string) []fit.Constant {
	for name, fact := range p.metadataColumns {
		if fact != options.RowNumber {
			dst = append(dst, fit.Constant{Column: name, Value: p.fact(fact, f, member)})
		}
	}
	if p.Pattern != nil {
		captured, _ := p.Pattern.Match(f.Key) // Only a replay reads a file that does not match, and it then has no captures.
		dst = appendPathValues(dst, captured, p.Captures)
	}
	if len(p.Folders) > 0 {
		dst = appendPathValues(dst, FolderValues(f.Key), p.Folders)
	}
	return dst
}

// appendPathValues appends the values that have a column, unless that has a value already.
func appendPathValues(dst []fit.Constant, values []value.Node, columns []schema.Field) []fit.Constant {
	for _, node := range values {
		i := slices.IndexFunc(columns, func(c schema.Field) bool { return strings.EqualFold(c.SourceName(), string(node.Name)) })
		if i >= 0 && !slices.ContainsFunc(dst, func(c fit.Constant) bool { return c.Column == columns[i].Name }) {
			dst = append(dst, fit.Constant{Column: columns[i].Name, Value: node})
		}
	}
	return dst
}

func (p *Plan) fact(fact options.Fact, f *File, member string) value.Node {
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
		return instant(p.Started)
	case options.ArchiveMember:
		if member == "" {
			return value.Node{Kind: value.Null}
		}
		return value.Node{Kind: value.String, Text: []byte(member)}
	default:
		return value.Node{Kind: value.String, Text: []byte(spelling.Path(f.URL))}
	}
}
