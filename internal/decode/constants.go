package decode

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/options"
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

// appendConstants appends the values that every row of a file gets, or of one member of it.
func (p *Plan) appendConstants(dst []fit.Constant, f *File, member string) []fit.Constant {
	metadata := p.Options.Schema.MetadataColumns
	// The metadata columns are the last of Reserved, in the option's order: see ownColumns in package batch.
	columns := p.Fit.Reserved[len(p.Fit.Reserved)-len(metadata):]
	for i, m := range metadata {
		dst = append(dst, fit.Constant{Column: columns[i], Value: p.fact(m.Fact, f, member)})
	}
	if len(p.Folders) == 0 {
		return dst
	}
	for _, node := range FolderValues(f.Key) {
		if i := slices.IndexFunc(p.Folders, func(c schema.Field) bool {
			return strings.EqualFold(c.SourceName(), string(node.Name))
		}); i >= 0 {
			dst = append(dst, fit.Constant{Column: p.Folders[i].Name, Value: node})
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
