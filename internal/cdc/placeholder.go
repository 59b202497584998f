package cdc

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/rows/value"
)

// placeholder stands for a large value that an update has left alone, and that the database's log therefore lacks.
const placeholder = "__debezium_unavailable_value"

// placeholderTexts has it as text, as bytes under each binary.handling.mode, as an hstore's JSON, and as the UUID that Java makes of it.
var placeholderTexts = map[string]bool{
	placeholder: true,
	base64.StdEncoding.EncodeToString([]byte(placeholder)): true,
	hex.EncodeToString([]byte(placeholder)):                true,
	`{"` + placeholder + `":"` + placeholder + `"}`:        true,
	"b68a35a7-17ad-35b3-af2a-ae46edb4545a":                 true,
}

// isPlaceholder knows it in a column of any type. An array or a map has it as its only item, and an array of numbers has one for each byte.
func isPlaceholder(v value.Value) bool {
	switch {
	case !v.Nested():
		return len(v.Text()) >= len(placeholder) && len(v.Text()) < 3*len(placeholder) && placeholderTexts[string(v.Text())]
	case len(v) == 2:
		return isPlaceholder(v[1:])
	}
	matched := 0
	for item := range v.Items() {
		if v.Kind() != value.Array || matched == len(placeholder) || !standsFor(item, placeholder[matched]) {
			return false
		}
		matched++
	}
	return matched == len(placeholder)
}

// standsFor reports whether a number is a byte's. A decimal is compared without its scale, which a record may not have.
func standsFor(item value.Value, b byte) bool {
	if n, err := strconv.ParseFloat(string(item.Text()), 64); err == nil {
		return n == float64(b)
	}
	if inner := member(item, "value"); inner != nil {
		item = inner
	}
	unscaled, ok := unscaledOf(item)
	return ok && strings.TrimRight(unscaled.String(), "0") == strings.TrimRight(strconv.Itoa(int(b)), "0")
}

// unchanged returns a column's value from before an update, or nil. With REPLICA IDENTITY FULL, before has every value.
// Otherwise it may have nulls, or empty fillers for columns that are NOT NULL.
func unchanged(before value.Value, name []byte) value.Value {
	old := before.Member(name)
	if old == nil || old.Kind() == value.Null || isPlaceholder(old) || old.Empty() && (old.Nested() || len(old.Text()) <= len("{}")) {
		return nil
	}
	return old
}

// isFiller reports a value that Debezium may have made up for a NOT NULL column of which the log has nothing: its type's zero.
func isFiller(v value.Value) bool {
	const zeroInBase64 = "AA=="
	if v.Nested() {
		return v.Empty() || member(v, "scale") != nil && string(text(v, "value")) == zeroInBase64
	}
	spelled := string(v.Text())
	return strings.Trim(spelled, "0.") == "" || spelled == "false" || spelled == zeroInBase64 || strings.HasPrefix(spelled, "1970-01-01")
}
