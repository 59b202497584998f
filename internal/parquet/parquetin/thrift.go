package parquetin

import (
	"encoding/binary"
	"iter"
)

// The types of Thrift's compact protocol.
const (
	thriftTrue = iota + 1
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
)

const deepestThrift = 32

// thrift reads the compact protocol. The library's decoder allocates whatever
// a list says that it holds, so one damaged byte could end the process.
// After a fault every read gives zero.
type thrift struct {
	data   []byte
	failed bool
	// unread is the type of the next value, until it is read.
	unread byte
	depth  int
}

func (t *thrift) fail() { t.data, t.failed = nil, true }

func (t *thrift) take(n uint64) []byte {
	if n > uint64(len(t.data)) {
		t.fail()
		return nil
	}
	taken := t.data[:n]
	t.data = t.data[n:]
	return taken
}

func (t *thrift) octet() byte {
	if b := t.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (t *thrift) unsigned() uint64 {
	v, n := binary.Uvarint(t.data)
	if n <= 0 {
		t.fail()
		return 0
	}
	t.data = t.data[n:]
	return v
}

func (t *thrift) signed() int64 {
	v := t.unsigned()
	return int64(v>>1) ^ -int64(v&1)
}

// expect claims the next value, if its type is in a range. Otherwise the value will be skipped.
func (t *thrift) expect(first, last byte) bool {
	if t.unread < first || t.unread > last {
		return false
	}
	t.unread = 0
	return true
}

func (t *thrift) int() int {
	switch {
	case t.expect(thriftByte, thriftByte):
		return int(int8(t.octet()))
	case t.expect(thriftInt16, thriftInt64):
		return int(t.signed())
	}
	return 0
}

func (t *thrift) bool() bool { return t.unread == thriftTrue }

func (t *thrift) bytes() []byte {
	if !t.expect(thriftBinary, thriftBinary) {
		return nil
	}
	return t.take(t.unsigned())
}

// fields yields the numbers of a struct's fields, and skips the values that the loop does not read.
func (t *thrift) fields() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !t.expect(thriftStruct, thriftStruct) {
			return
		}
		for id := 0; ; t.skip() {
			header := t.octet()
			if header == 0 {
				return
			}
			if id += int(header >> 4); header>>4 == 0 {
				id = int(t.signed())
			}
			if t.unread = header & 15; !yield(id) {
				return
			}
		}
	}
}

// items yields once for each element of a list, and likewise skips.
func (t *thrift) items() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !t.expect(thriftList, thriftSet) {
			return
		}
		header := t.octet()
		count := uint64(header >> 4)
		if count == 15 {
			count = t.unsigned()
		}
		for i := 0; uint64(i) < count && !t.failed; i++ {
			// In a list, a boolean takes a byte.
			if t.unread = max(header&15, thriftByte); !yield(i) {
				return
			}
			t.skip()
		}
	}
}

func (t *thrift) skip() {
	if t.depth++; t.depth > deepestThrift {
		t.fail()
	}
	switch t.unread {
	case 0, thriftTrue, thriftFalse:
	case thriftByte, thriftInt16, thriftInt32, thriftInt64:
		t.int()
	case thriftDouble:
		t.take(8)
	case thriftBinary:
		t.bytes()
	case thriftList, thriftSet:
		t.items()(func(int) bool { return true })
	case thriftStruct:
		t.fields()(func(int) bool { return true })
	default:
		// Parquet has no maps.
		t.fail()
	}
	t.depth--
	t.unread = 0
}
