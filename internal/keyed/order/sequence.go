package order

import (
	"bytes"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// A sequence is ranked by what its values mean, whatever their columns' types. Unless asked to infer types, Silt loads JSON
// and CSV as strings, and there too 10 must come after 9. Remembered deletes store these bytes, so they must never change.
//
// Each value starts with its class.
const (
	classNull byte = iota + 1
	// classText goes by its bytes.
	classText
	classNegative
	// classNumber goes by its length without leading zeros, and then by its bytes. That also suits a counter
	// of fixed width with letters in it, such as 000a, whose values may or may not look like numbers.
	classNumber
	classTime
)

const months = `(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)`

var (
	// misspelled matches dates and numbers that would be in the wrong order as text, and that Silt has not been told how to read.
	misspelled = regexp.MustCompile(`(?i)^(\d\d?[./-]\d\d?[./-]\d\d(\d\d)?\b` + // 03/04/2026
		`|([a-z]{3,9},? +)?(\d\d?[ ./-]*` + months + `[ ./-]*\d\d(\d\d)?\b|` + months + `\.? +\d)` + // 04MAR26, Wed Mar  4 2026
		`|\d{4}[./-](\d[./-]\d|\d\d[./-]\d\b|\d\d[./-]\d\d[ T]\d:)` + // 2026/3/4, 2026/03/04 9:00
		`|\d{4}-\d\d-\d\d([ T]\d\d:|$)` + // An ISO date that did not parse, such as 0000-00-00.
		`|\d:\d\d(:\d\d)?$|.*\d:\d\d(\.\d+)? *[ap]m\b` + // 9:00, 10:05 PM
		`|-?\d+([,' ]\d+)+(\.\d+)?$|-?\d+(\.\d+e[-+]?|e[-+])\d+$)`) // 1,5 and 1.5e3
	noValue = regexp.MustCompile(`(?i)^(|null|none|nan|n/?a|unknown|\\N|-)$`)
)

// ranker encodes single values.
type ranker struct {
	// times parses text.
	times *column.Leaf
	text  []byte
}

func newRanker() ranker {
	return ranker{times: blankLeaves([]schema.Field{{Type: schema.Of(schema.Timestamp)}})[0]}
}

// AppendSequence appends a row's sequence. With its error, an *Unusable, it gives one that is before every usable value.
func (r *Reader) AppendSequence(dst []byte, row int) (_ []byte, err error) {
	for i := range r.sequence {
		start, fault := len(dst), Missing
		if stored := r.sequence[i].At(row); stored != nil {
			dst, fault = r.appendRank(dst, r.Sequence[i].Type, stored)
		}
		if len(dst) == start {
			dst, err = append(dst, classNull), &Unusable{Flag: "--sequence-by", Column: r.Sequence[i].Name, Fault: fault}
		}
	}
	return dst, err
}

// Micros returns a value as microseconds since 1970, if it is a date or a time, or text that spells one.
func (r *Reader) Micros(t schema.Type, stored []byte) (micros int64, isTime bool) {
	if stored == nil || t.Kind == schema.String && isNumber(stored) {
		return 0, false
	}
	return r.micros(t, stored)
}

func (r *ranker) micros(t schema.Type, stored []byte) (micros int64, isTime bool) {
	const microsADay = 24 * 60 * 60 * 1_000_000
	switch t.Kind {
	case schema.Date:
		return int64(int32(binary.LittleEndian.Uint32(stored))) * microsADay, true
	case schema.Timestamp, schema.TimestampNTZ:
		return int64(binary.LittleEndian.Uint64(stored)), true
	case schema.String:
		if r.times.Reset(); r.times.Append(value.Text, stored, 0, 0) != column.Misfit && r.times.Count() == 1 {
			return int64(binary.LittleEndian.Uint64(r.times.At(0))), true
		}
	}
	return 0, false
}

// appendRank appends nothing for a value that has no place in an order. Only then does its Fault count.
func (r *ranker) appendRank(dst []byte, t schema.Type, stored []byte) ([]byte, Fault) {
	switch t.Kind {
	case schema.String:
		return r.appendText(dst, stored)
	case schema.Binary:
		return appendValue(append(dst, classText), 0, stored), Missing
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		micros, _ := r.micros(t, stored)
		return appendTime(dst, micros, nil), Missing
	case schema.Boolean:
		r.text = append(r.text[:0], '0'+stored[0])
	case schema.Float:
		r.text = strconv.AppendFloat(r.text[:0], float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))), 'f', -1, 32)
	case schema.Double:
		r.text = strconv.AppendFloat(r.text[:0], math.Float64frombits(binary.LittleEndian.Uint64(stored)), 'f', -1, 64)
	default:
		_, r.text = column.Spell(r.text[:0], t, stored)
	}
	if !isNumber(r.text) {
		return dst, Missing // NaN, or an infinity.
	}
	return appendNumber(dst, r.text), Missing
}

func (r *ranker) appendText(dst, text []byte) ([]byte, Fault) {
	if text = bytes.TrimSpace(text); isNumber(text) {
		return appendNumber(dst, text), Missing
	}
	if micros, isTime := r.micros(schema.Of(schema.String), text); isTime {
		return appendTime(dst, micros, pastMicros(text)), Missing
	}
	switch {
	case len(text) > 0 && len(bytes.TrimLeft(text, "0123456789abcdefABCDEF")) == 0:
		return appendNumber(dst, text), Missing // A counter in hex passes through values such as 1dec2026.
	case noValue.Match(text):
		return dst, Missing
	case misspelled.Match(text):
		return dst, Misspelled
	case !bytes.ContainsFunc(text, func(c rune) bool { return !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') }):
		return appendNumber(dst, text), Missing
	}
	return appendValue(append(dst, classText), 0, text), Missing
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

// isNumber takes digits, with a sign and a fraction or without.
func isNumber(text []byte) bool {
	digits, points := 0, 0
	for i, c := range text {
		switch {
		case isDigit(rune(c)):
			digits++
		case c == '.':
			points++
		case i > 0 || c != '-' && c != '+':
			return false
		}
	}
	return digits > 0 && points <= 1
}

func appendNumber(dst, text []byte) []byte {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "+-0"), []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, classNumber), uint32(len(whole)))
	dst = append(append(append(dst, whole...), fraction...), 0)
	if text[0] == '-' && len(whole)+len(fraction) > 0 {
		dst[start] = classNegative
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func appendTime(dst []byte, micros int64, finer []byte) []byte {
	return append(append(binary.BigEndian.AppendUint64(append(dst, classTime), uint64(micros)^signBit<<56), finer...), 0)
}

// pastMicros returns the digits of a time that a TIMESTAMP would drop: 789 of 10:00:00.123456789Z.
func pastMicros(text []byte) []byte {
	const places = 6
	fraction := text[bytes.LastIndexByte(text, '.')+1:]
	digits := len(fraction) - len(bytes.TrimLeftFunc(fraction, isDigit))
	if len(fraction) == len(text) || digits <= places {
		return nil
	}
	return bytes.TrimRight(fraction[places:digits], "0")
}
