package parquetin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/column"
)

var errValues = damaged("a page's values are wrong")

// scratch is working memory that a reader's columns share.
type scratch struct {
	levels            [stepLevels]byte
	indexes           [stepLevels]uint32
	lengths, prefixes [stepLevels]int32
	// raw has values as the file types them, on their way to a converter.
	raw       column.Leaf
	converted []byte
	// page has a large page as it is stored, and dictionary a dictionary's page while it is read.
	page, dictionary []byte
}

// valueReader decodes the values of one column's pages.
type valueReader struct {
	plan    *leafPlan
	scratch *scratch
	limit   int

	dictionary dictionary
	encoding   format.Encoding
	// longest bounds a value that can be larger in a leaf than it is in the page.
	longest int
	data    []byte
	packed  hybrid
	// numbers are integers, or the lengths of strings or of their suffixes.
	numbers, prefixes deltas
	previous          []byte
	// taken counts the values read from split streams.
	taken int
}

func (v *valueReader) startChunk() {
	v.dictionary.entries.Reset()
	v.dictionary.count = 0
}

func (v *valueReader) readDictionary(body []byte, count int) error {
	v.startChunk()
	if err := v.startPage(format.Plain, body); err != nil {
		return err
	}
	v.dictionary.entries.Data = slices.Grow(v.dictionary.entries.Data, len(body)+shortEntry)
	for ; count > 0; count -= stepLevels {
		if err := v.read(&v.dictionary.entries, min(count, stepLevels)); err != nil {
			return err
		}
	}
	v.dictionary.prepare()
	return nil
}

func (v *valueReader) startPage(encoding format.Encoding, data []byte) error {
	v.encoding, v.data, v.longest, v.taken = encoding, data, 0, 0
	physical, ok := v.plan.physical, true
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		v.encoding, v.packed = format.RLE, allPacked(data, 1)
	case len(data) == 0:
		// A page of nulls need not even have its encoding's header.
		v.encoding = format.Plain
	case encoding == format.Plain:
	case encoding == format.RLEDictionary, encoding == format.PlainDictionary: //nolint:staticcheck // Old files have it.
		v.encoding, v.packed, v.longest = format.RLEDictionary, hybrid{data: data[1:], width: uint(data[0])}, v.dictionary.longest
		ok = data[0] <= 32
	case encoding == format.RLE && physical == format.Boolean:
		v.packed = hybrid{data: data[min(4, len(data)):], width: 1}
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		v.numbers, ok = newDeltas(data)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		ok = v.takeLengths(&v.numbers)
	case encoding == format.DeltaByteArray && physical >= format.ByteArray:
		ok, v.previous, v.longest = v.takeLengths(&v.prefixes) && v.takeLengths(&v.numbers), v.previous[:0], len(v.data)/64
	case encoding == format.ByteStreamSplit && v.plan.width() > 0 && physical != format.Boolean:
		ok = len(data)%v.plan.width() == 0
	default:
		return fmt.Errorf("the Parquet file has %s values in the encoding %s, which Silt does not read", physical, encoding)
	}
	if !ok {
		return errValues
	}
	return nil
}

func (v *valueReader) takeLengths(d *deltas) (ok bool) {
	if *d, ok = newDeltas(v.data); ok {
		v.data, ok = d.rest()
	}
	return ok
}

// read appends up to stepLevels values to a leaf.
func (v *valueReader) read(l *column.Leaf, n int) error {
	switch {
	case n == 0:
		return nil
	case v.encoding == format.RLEDictionary:
		indexes := v.scratch.indexes[:n]
		if !readHybrid(&v.packed, indexes) || !v.dictionary.gather(l, indexes) {
			return errValues
		}
		return nil
	case v.plan.convert == nil:
		return v.decode(l, n)
	}
	raw := &v.scratch.raw
	raw.Data, raw.Ends, raw.Width = raw.Data[:0], raw.Ends[:0], v.plan.width()
	if err := v.decode(raw, n); err != nil {
		return err
	}
	for i := range n {
		if l.Width != 0 {
			if data := v.plan.convert(l.Data, raw.At(i)); data != nil {
				l.Data = data
				continue
			}
		} else if text := v.plan.convert(v.scratch.converted[:0], raw.At(i)); text != nil {
			v.scratch.converted = text
			appendString(l, text)
			continue
		}
		return cmp.Or(v.plan.unconvertible, damaged("a value is outside the range of its type"))
	}
	return nil
}

func appendString(l *column.Leaf, text []byte) {
	l.Data = append(le.AppendUint32(l.Data, uint32(len(text))), text...)
	l.Ends = append(l.Ends, uint32(len(l.Data)))
}

// extend adds room for n values of a fixed width, and returns it.
func extend(l *column.Leaf, n int) []byte {
	start := len(l.Data)
	l.Data = slices.Grow(l.Data, n*l.Width)[:start+n*l.Width]
	return l.Data[start:]
}

// decode appends values as the file types them.
func (v *valueReader) decode(l *column.Leaf, n int) error {
	var ok bool
	switch size := n * l.Width; v.encoding {
	case format.Plain:
		if l.Width == 0 {
			return v.plainStrings(l, n)
		}
		if ok = size <= len(v.data); ok {
			l.Data, v.data = append(l.Data, v.data[:size]...), v.data[size:]
		}
	case format.RLE:
		ok = readHybrid(&v.packed, extend(l, n))
	case format.DeltaBinaryPacked:
		if l.Width == 4 {
			ok = readDeltas(&v.numbers, column.View[int32](extend(l, n)))
		} else {
			ok = readDeltas(&v.numbers, column.View[int64](extend(l, n)))
		}
	case format.ByteStreamSplit:
		ok = v.joinStreams(l, n)
	default:
		return v.deltaStrings(l, n)
	}
	if !ok {
		return errValues
	}
	return nil
}

func (v *valueReader) plainStrings(l *column.Leaf, n int) error {
	data, at, longest := v.data, 0, 0
	l.Ends = slices.Grow(l.Ends, n)[:len(l.Ends)+n]
	ends, base := l.Ends[len(l.Ends)-n:], len(l.Data)
	for i := range ends {
		if at+4 > len(data) {
			return errValues
		}
		length := int(le.Uint32(data[at:]))
		at, longest = at+4+length, max(longest, length)
		ends[i] = uint32(base + at)
	}
	if at > len(data) {
		return errValues
	}
	if longest > v.limit {
		return ErrTooLong
	}
	l.Data, v.data = append(l.Data, data[:at]...), data[at:]
	return nil
}

func (v *valueReader) deltaStrings(l *column.Leaf, n int) error {
	lengths, prefixes := v.scratch.lengths[:n], v.scratch.prefixes[:n]
	clear(prefixes)
	if !readDeltas(&v.numbers, lengths) || v.encoding == format.DeltaByteArray && !readDeltas(&v.prefixes, prefixes) {
		return errValues
	}
	for i, length := range lengths {
		if length < 0 || int(length) > len(v.data) || prefixes[i] < 0 || int(prefixes[i]) > len(v.previous) {
			return errValues
		}
		v.previous, v.data = append(v.previous[:prefixes[i]], v.data[:length]...), v.data[length:]
		switch {
		case len(v.previous) > v.limit:
			return ErrTooLong
		case l.Width == 0:
			appendString(l, v.previous)
		case l.Width == len(v.previous):
			l.Data = append(l.Data, v.previous...)
		default:
			return errValues
		}
	}
	return nil
}

func (v *valueReader) joinStreams(l *column.Leaf, n int) bool {
	count := len(v.data) / l.Width
	if v.taken+n > count {
		return false
	}
	out := extend(l, n)
	for stream := range l.Width {
		for i, b := range v.data[stream*count+v.taken:][:n] {
			out[i*l.Width+stream] = b
		}
	}
	v.taken += n
	return true
}
