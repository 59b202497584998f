package expr

import (
	"encoding/base64"
	"strconv"

	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/internal/shape/expr/jsonpath"
	"github.com/silt/silt/schema"
)

func getJSONObject(c *checker, args []*node) *node {
	for _, arg := range args {
		if arg.typ.Kind != schema.String && arg.typ.Kind != schema.Void {
			c.fail("expected STRING, not %s; a struct's field is read as a.b", arg.typ)
		}
	}
	text, present := c.constantText(args[1], "a JSON path")
	path, err := jsonpath.Compile(text)
	if present && err != nil {
		c.fail("%v", err)
	}
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		dst, found := path.Extract(dst, args[0].text(row))
		return dst, null.unless(found)
	}), c.texts(args)...)
}

func toJSON(c *checker, args []*node) *node {
	if args[0].typ.Kind == schema.Variant {
		return variantToJSON(c, args[0])
	}
	if !args[0].typ.Nested() && args[0].typ.Kind != schema.Void {
		c.fail("to_json needs a struct, an array, a map or a variant, not %s", args[0].typ)
	}
	spell := c.jsonSpeller(args[0].typ)
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		return spell(dst, args[0], row&args[0].mask), valid
	}), args...)
}

func inQuotes(spell speller) speller {
	return func(dst []byte, v *vector, i int) []byte { return append(spell(append(dst, '"'), v, i), '"') }
}

func (c *checker) jsonSpeller(t schema.Type) speller {
	switch t.Kind {
	case schema.String:
		return func(dst []byte, v *vector, i int) []byte { return jsonpath.AppendQuoted(dst, v.texts[i], false) }
	case schema.Binary:
		return inQuotes(func(dst []byte, v *vector, i int) []byte {
			return base64.StdEncoding.AppendEncode(dst, viewBytes(v.texts[i]))
		})
	case schema.Float, schema.Double:
		size := floatSize(t)
		return func(dst []byte, v *vector, i int) []byte { return jsonpath.AppendFloat(dst, v.floats[i], size) }
	case schema.Decimal:
		return func(dst []byte, v *vector, i int) []byte { return appendScientific(dst, v.decimals[i], t.Scale) }
	case schema.Date:
		return inQuotes(spellerOf(t, c.zone))
	case schema.Timestamp, schema.TimestampNTZ:
		layout, zone := "yyyy-MM-dd'T'HH:mm:ss.SSS", zoneFor(t.Kind, c.zone)
		if t.Kind == schema.Timestamp {
			layout += "XXXXX"
		}
		pattern, _ := c.timePattern(textConstant(layout), datetime.ForFormatting)
		return inQuotes(func(dst []byte, v *vector, i int) []byte { return pattern.Append(dst, v.ints[i], zone) })
	case schema.Struct:
		return c.objectSpeller(t)
	case schema.Array, schema.Map:
		return c.listSpeller(t)
	}
	return spellerOf(t, c.zone)
}

// appendScientific spells a decimal as Java does, with an exponent if it is below a millionth.
func appendScientific(dst []byte, n decimal.Int, scale int) []byte {
	var buffer [decimal.MaxDigits + 1]byte
	digits := len(n.Abs().Append(buffer[:0], 0))
	if exponent := digits - 1 - scale; exponent < -6 {
		return strconv.AppendInt(append(n.Append(dst, digits-1), 'E'), int64(exponent), 10)
	}
	return n.Append(dst, scale)
}

// objectSpeller leaves out the fields that are null.
func (c *checker) objectSpeller(t schema.Type) speller {
	var names [][]byte
	var fields []speller
	for _, f := range t.Fields {
		names, fields = append(names, append(jsonpath.AppendQuoted(nil, f.Name, false), ':')), append(fields, c.jsonSpeller(f.Type))
	}
	return func(dst []byte, v *vector, i int) []byte {
		dst = append(dst, '{')
		start := len(dst)
		for k, child := range v.children {
			if child.marks[i] != valid {
				continue
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = fields[k](append(dst, names[k]...), child, i)
		}
		return append(dst, '}')
	}
}

func (c *checker) listSpeller(t schema.Type) speller {
	element, brackets := c.jsonSpeller(*t.Element), "[]"
	var key speller
	if isMap(t) {
		key, brackets = c.keySpeller(*t.Key), "{}"
	}
	return func(dst []byte, v *vector, row int) []byte {
		dst = append(dst, brackets[0])
		elements := v.children[len(v.children)-1]
		for i := v.spans[row].from; i < v.spans[row].to; i++ {
			if i > v.spans[row].from {
				dst = append(dst, ',')
			}
			if key != nil {
				dst = append(key(dst, v.children[0], i), ':')
			}
			if elements.marks[i] == valid {
				dst = element(dst, elements, i)
			} else {
				dst = append(dst, "null"...)
			}
		}
		return append(dst, brackets[1])
	}
}

// keySpeller writes a map's key as Spark does, for which a date or a timestamp is the number that it is stored as.
func (c *checker) keySpeller(t schema.Type) speller {
	switch {
	case t.Kind == schema.String:
		return c.jsonSpeller(t)
	case t.Kind == schema.Decimal:
		return inQuotes(c.jsonSpeller(t))
	case t.Temporal():
		t = longType
	case t.Kind == schema.Binary || t.Nested():
		c.fail("to_json can't write a map's keys of the type %s", t)
	}
	return inQuotes(spellerOf(t, c.zone))
}
