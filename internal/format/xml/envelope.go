package xml

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/rows/value"
)

// maxOuterAttributes bounds the memory for elements that are never closed.
const maxOuterAttributes = 1000

// envelope has the attributes of the elements that are open around the rows.
type envelope struct {
	wanted format.Envelope
	open   []outerAttribute
	// told is how many of those have had a row inside them.
	told int
}

type outerAttribute struct {
	depth         int
	element, name string
	// column is the name as --keep-envelope spells it, or nil if the attribute is not kept.
	column, text []byte
}

func (e *envelope) startFile() {
	e.wanted.StartFile()
	e.open, e.told = e.open[:0], 0
}

// isOuterData reports whether an attribute outside the rows is data, and not a namespace or a pointer to a schema.
func isOuterData(a attribute) bool {
	return !isMarkupOnly(a.name) && !bytes.HasPrefix(a.name, []byte("xsi:"))
}

// enter notes the attributes of an element outside the rows. The id of <batch id="7"> goes by id, _id or batch.id.
func (r *reader) enter(t *token) error {
	e := &r.around
	for _, a := range t.attributes {
		if !isOuterData(a) || len(e.open) == maxOuterAttributes {
			continue
		}
		outer := outerAttribute{depth: r.file.outline.depth, element: strings.ToValidUTF8(string(t.text), "?"), name: strings.ToValidUTF8(string(a.name), "?")}
		if column := e.wanted.Match(outer.name, "_"+outer.name, outer.element+"."+outer.name); column != "" {
			text, err := r.entities.appendExpanded(nil, a.raw, r.options.MaxRecordBytes)
			if err == nil && !utf8.Valid(text) {
				err = &format.Corrupt{Reason: input.NotUTF8}
			}
			if err != nil {
				return fmt.Errorf("the attribute %s on line %d, which --keep-envelope names, can't be read: %s", outer.name, r.file.breaks+1, err.Error())
			}
			outer.column, outer.text = []byte(column), trimSpace(text)
		}
		e.open = append(e.open, outer)
	}
	return nil
}

func (r *reader) leave() {
	e := &r.around
	for len(e.open) > 0 && e.open[len(e.open)-1].depth > r.file.outline.depth {
		e.open = e.open[:len(e.open)-1]
		if len(e.open) >= e.told && e.wanted.Wanted() == 0 {
			r.file.passAttributes()
		}
	}
	e.told = min(e.told, len(e.open))
}

// addTo gives a row the attributes that are kept, and notes the others.
func (e *envelope) addTo(record *value.Builder) {
	for ; e.told < len(e.open); e.told++ {
		a := e.open[e.told]
		switch {
		case a.column != nil:
		case slices.ContainsFunc(e.open, func(other outerAttribute) bool { return other.name == a.name && other.depth != a.depth }):
			e.wanted.Leave(a.element, a.name)
		default:
			e.wanted.Leave(a.name)
		}
	}
	for _, a := range e.open {
		if len(a.text) > 0 {
			record.Add(a.column, value.Text, a.text)
		}
	}
}
