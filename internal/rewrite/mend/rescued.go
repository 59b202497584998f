package mend

import (
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
)

// mergeRescued appends one row's rescued data, made of what it had and what is added. Either may be nil.
// The row keeps the file that it named, or else gets the one given, if any. With no values, nothing is appended.
func mergeRescued(dst []byte, had, added value.Value, file []byte) []byte {
	start := len(dst)
	dst = appendMembers(append(dst, '{'), had, added, rescue.FilePathKey)
	if len(dst) == start+1 {
		return dst[:start]
	}
	if named := memberNamed(had, []byte(rescue.FilePathKey)); named != nil {
		file = named.Text()
	}
	if file == nil {
		return closeObject(dst)
	}
	return append(value.AppendQuoted(append(dst, `"`+rescue.FilePathKey+`":`...), file), '}')
}

// appendMembers appends the members of two objects, each followed by a comma. Two values of one key become an array.
func appendMembers(dst []byte, had, added value.Value, leaveOut string) []byte {
	for i, object := range [...]value.Value{had, added} {
		if object == nil {
			continue
		}
		for m := range object.Items() {
			if leaveOut != "" && string(m.Name()) == leaveOut || i == 1 && memberNamed(had, m.Name()) != nil {
				continue
			}
			dst = append(value.AppendQuoted(dst, m.Name()), ':')
			switch other := memberNamed(added, m.Name()); {
			case i == 1 || other == nil:
				dst = m.AppendJSON(dst)
			case m.Kind() == value.Object && other.Kind() == value.Object && !m.Empty() && !other.Empty():
				dst = closeObject(appendMembers(append(dst, '{'), m, other, ""))
			default:
				dst = append(other.AppendJSON(append(m.AppendJSON(append(dst, '[')), ',')), ']')
			}
			dst = append(dst, ',')
		}
	}
	return dst
}

func closeObject(json []byte) []byte { return append(json[:len(json)-1], '}') }

func memberNamed(object value.Value, name []byte) value.Value {
	if object != nil {
		for m := range object.Items() {
			if string(m.Name()) == string(name) {
				return m
			}
		}
	}
	return nil
}
