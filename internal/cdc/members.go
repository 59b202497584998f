package cdc

import (
	"strconv"

	"github.com/silt/silt/internal/rows/value"
)

var null = value.Value{{Size: 1}}

// member returns nil if there is none of that name. The object may be nil too, here and below.
func member(v value.Value, name string) value.Value { return v.Member([]byte(name)) }

// object returns a member that is an object, or nil.
func object(v value.Value, name string) value.Value {
	if m := member(v, name); m != nil && m.Kind() == value.Object {
		return m
	}
	return nil
}

// text returns a member's spelling, or nil if it is missing or null.
func text(v value.Value, name string) []byte {
	if m := member(v, name); m != nil && m.Kind() != value.Null {
		return m.Text()
	}
	return nil
}

// number returns a member that is a whole number, and not negative.
func number(v value.Value, name string) (n uint64, found bool) { return parseNumber(text(v, name), 10) }

func parseNumber(text []byte, base int) (n uint64, found bool) {
	if len(text) == 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text), base, 64)
	return n, err == nil
}
