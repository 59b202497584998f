package expr

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/jsonpath"
)

// variantToJSON is to_json of a variant, through which get_json_object can read inside one.
func variantToJSON(c *checker, arg *node) *node {
	zone := c.zone
	return c.apply(stringType, func(f *frame, out *vector, args []*vector) {
		var record value.Builder
		writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
			parts, i := args[0].children, row&args[0].mask
			return appendVariant(dst, column.DecodeVariant(&record, viewBytes(parts[0].texts[i]), viewBytes(parts[1].texts[i])), zone), valid
		})(f, out, args)
	}, arg)
}

// appendVariant spells a variant as Spark does, which differs in small ways from how it spells a column of the same type.
func appendVariant(dst []byte, v value.Value, zone datetime.Zone) []byte {
	switch text := v.Text(); v.Kind() {
	case value.Object, value.Array:
		return appendVariantItems(dst, v, zone)
	case value.String, value.Date:
		return jsonpath.AppendQuoted(dst, view(text), false)
	case value.Binary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"')
	case value.Timestamp:
		if instant, err := time.Parse(time.RFC3339Nano, view(text)); err == nil {
			return zone.In(instant).AppendFormat(dst, `"2006-01-02 15:04:05.999999-07:00"`)
		}
		return jsonpath.AppendQuoted(dst, view(bytes.Replace(text, []byte("T"), []byte(" "), 1)), false)
	case value.Integer, value.Number:
		if form := v.Form(); form == value.Float || form == value.Double {
			size := 64
			if form == value.Float {
				size = 32
			}
			number, _ := strconv.ParseFloat(view(text), size) // It was spelled from a float of this size.
			return jsonpath.AppendFloat(dst, number, size)
		} else if bytes.ContainsRune(text, '.') {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		return append(dst, text...)
	default:
		return append(dst, text...)
	}
}

func appendVariantItems(dst []byte, v value.Value, zone datetime.Zone) []byte {
	brackets := "[]"
	if v.Kind() == value.Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	for item := range v.Items() {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if v.Kind() == value.Object {
			dst = append(jsonpath.AppendQuoted(dst, view(item.Name()), false), ':')
		}
		dst = appendVariant(dst, item, zone)
	}
	return append(dst, brackets[1])
}
