package column

import (
	"encoding/base64"
	"encoding/binary"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Append stores a value if it fits the leaf's type. def is the level to record if
// the value counts as null. An object or array comes with its JSON text.
//
// The cases here are short cuts for the usual spellings. Each takes only what
// appendAny would store exactly, under any guard that it lets by.
func (l *Leaf) Append(kind value.Kind, text []byte, def, rep uint8) Fit {
	switch l.Type.Kind {
	case schema.String:
		if kind != value.Null && kind != value.Binary && l.TakesAnyText() {
			l.AppendText(text, rep)
			return Exact
		}
	case schema.Long:
		if kind == value.Integer || kind == value.Text {
			if n, ok := plainInteger(text); ok {
				return l.append64(uint64(n), rep)
			}
		}
	case schema.Double:
		if kind == value.Number || kind == value.Integer || kind == value.Text && !l.rules.decimalComma {
			if double, ok := plainDouble(text); ok && (len(text) <= digitsOfADouble || !l.rules.strict) {
				return l.append64(double, rep)
			}
		}
	case schema.Boolean:
		if (string(text) == "true" || string(text) == "false") && (kind == value.Bool || kind == value.Text) {
			l.Data = append(l.Data, byte(len("false")-len(text)))
			l.AppendLevel(l.MaxDef, rep)
			return Exact
		}
	case schema.Timestamp:
		if l.takesPlainISO(kind) {
			if micros, zoned, ok := plainTimestamp(text); ok && (zoned || l.rules.zone == nil) {
				return l.append64(uint64(micros), rep)
			}
		}
	case schema.Date:
		if len(text) == dateLength && l.takesPlainISO(kind) {
			if days, ok := plainDate(text); ok {
				return l.append32(uint32(days), rep)
			}
		}
	case schema.Integer:
		if kind == value.Integer || kind == value.Text {
			if n, ok := plainInteger(text); ok && n == int64(int32(n)) {
				return l.append32(uint32(n), rep)
			}
		}
	case schema.Decimal:
		if l.Width <= 8 && (kind == value.Number || kind == value.Integer || (kind == value.Text || kind == value.String) && !l.rules.decimalComma) {
			if n, ok := plainDecimal(text, l.Type.Precision, l.Type.Scale); ok && l.Width == 4 {
				return l.append32(uint32(n), rep)
			} else if ok {
				return l.append64(uint64(n), rep)
			}
		}
	}
	return l.appendAny(kind, text, def, rep)
}

// TakesAnyText reports that Append would store every UTF-8 text as it is, so that a scanner may call AppendText at once.
func (l *Leaf) TakesAnyText() bool { return l.Type.Kind == schema.String && l.Guard <= Guessed }

// AppendText is Append for a leaf that TakesAnyText.
func (l *Leaf) AppendText(text []byte, rep uint8) {
	// A copy of fixed size needs no call, and no branch on the length to mispredict.
	const short = 64
	start := len(l.Data)
	end := start + 4 + len(text)
	if end+short > cap(l.Data) {
		l.grow(end + short)
	}
	room := (*[4 + short]byte)(l.Data[start : start+4+short])
	binary.LittleEndian.PutUint32(room[:], uint32(len(text)))
	if l.Data = l.Data[:end]; len(text) <= short && cap(text) >= short {
		words := *(*[short]byte)(text[:short])
		*(*[short]byte)(room[4:]) = words
	} else {
		copy(l.Data[start+4:], text)
	}
	l.Ends = append(l.Ends, uint32(end))
	l.AppendLevel(l.MaxDef, rep)
}

// grow doubles, where append would add a quarter: fresh pages and copies are most of the cost of a first batch.
func (l *Leaf) grow(size int) {
	l.Data = append(make([]byte, 0, max(size, 2*cap(l.Data))), l.Data...)
}

func (l *Leaf) takesPlainISO(kind value.Kind) bool {
	r := l.rules
	return (kind == value.Text || kind == value.Timestamp || kind == value.Date || kind == value.String && (r.inferTimestamp || l.Guard != Guessed)) &&
		r.datePattern == nil && r.timestampPattern == nil && !r.strict
}

func (l *Leaf) append32(bits uint32, rep uint8) Fit {
	l.Data = binary.LittleEndian.AppendUint32(l.Data, bits)
	l.AppendLevel(l.MaxDef, rep)
	return Exact
}

func (l *Leaf) append64(bits uint64, rep uint8) Fit {
	end := len(l.Data) + 8
	if end > cap(l.Data) {
		l.grow(end)
	}
	l.Data = l.Data[:end]
	binary.LittleEndian.PutUint64(l.Data[end-8:], bits)
	l.AppendLevel(l.MaxDef, rep)
	return Exact
}

func (l *Leaf) appendAny(kind value.Kind, text []byte, def, rep uint8) Fit {
	if kind == value.Null || l.Type.Kind != schema.String && blank(kind, text) {
		l.AppendLevel(def, rep)
		return Exact
	}
	if l.Guard != Unguarded && l.refuses(kind, text) {
		return Misfit
	}
	if l.Width == 0 {
		stored, fit := toBytes(l.Type.Kind, kind, text)
		if fit != Misfit {
			l.AppendStored(stored, rep)
		}
		return fit
	}
	s, fit := l.rules.convert(&l.Type, kind, text)
	if fit == Misfit {
		return Misfit
	}
	switch l.Width {
	case 1:
		l.Data = append(l.Data, byte(s.lo))
	case 4:
		l.Data = binary.LittleEndian.AppendUint32(l.Data, uint32(s.lo))
	case 8:
		l.Data = binary.LittleEndian.AppendUint64(l.Data, s.lo)
	default:
		l.Data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(l.Data, s.hi), s.lo)
	}
	l.AppendLevel(l.MaxDef, rep)
	return fit
}

func (l *Leaf) refuses(kind value.Kind, text []byte) bool {
	switch l.Guard {
	case Guessed:
		guess := familyOf(&l.Type)
		return guess != 0 && guess.Merge(l.rules.Classify(kind, text)).family() != guess
	case GuessedFromNulls:
		return !blank(kind, text)
	}
	return len(text) == 0
}

// toBytes is the rule for strings and binary. JSON spells bytes in base64.
func toBytes(to schema.Kind, kind value.Kind, text []byte) ([]byte, Fit) {
	switch {
	case to == schema.String && kind == value.Binary && !utf8.Valid(text):
		return base64.StdEncoding.AppendEncode(nil, text), Rounded
	case to == schema.String, kind == value.Binary, kind == value.Text:
		return text, Exact
	case kind == value.String:
		// The decoder skips line breaks, which would then be lost.
		decoded, err := base64.StdEncoding.Strict().AppendDecode(nil, text)
		if err == nil && base64.StdEncoding.EncodedLen(len(decoded)) == len(text) {
			return decoded, Exact
		}
	}
	return nil, Misfit
}
