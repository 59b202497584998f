package parquetin

import "encoding/base64"

// Parquet has no type for a duration, nor for a time in seconds. Arrow's writers store those as bare
// integers, and say what they are only in a copy of their own schema, which this file reads.

// The members of Arrow's Type, in Schema.fbs.
const (
	arrowDate      = 8
	arrowTime      = 9
	arrowTimestamp = 10
	arrowStruct    = 13
	arrowDuration  = 18
	arrowRunEnds   = 22
)

// arrowUnits are the members of Arrow's TimeUnit.
var arrowUnits = [...]timeUnit{seconds, millis, micros, nanos}

// flatTable is a table of a FlatBuffer. Arrow's own reader allocates whatever a vector says that it holds,
// so one damaged byte could end the process. Here whatever lies outside the buffer is zero.
type flatTable struct {
	data []byte
	at   int
}

func (t flatTable) number(at, size int) (n int) {
	if at < 0 || at > len(t.data)-size {
		return 0
	}
	for i := range size {
		n |= int(t.data[at+i]) << (8 * i)
	}
	return n
}

// field is where a field lies, or -1 if the table leaves it out.
func (t flatTable) field(id int) int {
	index := t.at - int(int32(t.number(t.at, 4)))
	if entry := 4 + 2*id; entry < t.number(index, 2) && t.number(index+entry, 2) > 0 {
		return t.at + t.number(index+entry, 2)
	}
	return -1
}

func (t flatTable) scalar(id, size, usual int) int {
	if at := t.field(id); at >= 0 {
		return t.number(at, size)
	}
	return usual
}

// follow goes to the table or vector that an offset points at.
func (t flatTable) follow(at int) flatTable { return flatTable{t.data, at + t.number(at, 4)} }

// arrowWalk lists what Arrow says of each leaf, in the order of Parquet's columns.
type arrowWalk struct {
	leaves []logical
	// budget is how many more fields there may be. It ends a walk through offsets that repeat.
	budget int
}

// arrowLeaves reads the footer's ARROW:schema, of a file whose own schema has so many elements. It returns nil if it does not parse.
func arrowLeaves(encoded string, elements int) []logical {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) < 8 {
		return nil
	}
	// The message follows its length, before which all but the oldest writers put a mark.
	if le.Uint32(data) == 0xffffffff {
		data = data[4:]
	}
	const headerOfMessage, fieldsOfSchema = 2, 1
	message := flatTable{data: data[4:]}.follow(0)
	w := arrowWalk{budget: 2 * elements}
	if w.fields(message.follow(message.field(headerOfMessage)), fieldsOfSchema, 0, 0); w.budget < 0 {
		return nil
	}
	return w.leaves
}

// fields walks a table's vector of fields from an index on, and returns its length.
func (w *arrowWalk) fields(parent flatTable, id, from, depth int) int {
	const kindOfField, typeOfField, childrenOfField = 2, 3, 5
	vector := parent.follow(parent.field(id))
	count := vector.number(vector.at, 4)
	for i := from; i < count && w.budget >= 0; i++ {
		if w.budget--; depth > highestLevel {
			w.budget = -1
		}
		field := vector.follow(vector.at + 4 + 4*i)
		kind, skipped := field.scalar(kindOfField, 1, 0), 0
		if kind == arrowRunEnds {
			skipped = 1 // Parquet has the values alone.
		}
		if w.fields(field, childrenOfField, skipped, depth+1) == 0 && kind != arrowStruct {
			w.leaves = append(w.leaves, arrowMeaning(kind, field.follow(field.field(typeOfField))))
		}
	}
	return count
}

// arrowMeaning is zero for a type that Parquet can state itself.
func arrowMeaning(kind int, t flatTable) logical {
	const unitOfType, zoneOfTimestamp, second, millisecond = 0, 1, 0, 1
	unit := t.scalar(unitOfType, 2, millisecond)
	if kind == arrowTimestamp {
		unit = t.scalar(unitOfType, 2, second)
	}
	switch {
	case unit >= len(arrowUnits):
	case kind == arrowDuration:
		return logical{annotation: asDuration, unit: arrowUnits[unit]}
	case kind == arrowTime:
		return logical{annotation: asTime, unit: arrowUnits[unit]}
	case kind == arrowTimestamp:
		return logical{annotation: asTimestamp, unit: arrowUnits[unit], local: t.field(zoneOfTimestamp) < 0}
	case kind == arrowDate && unit == millisecond:
		return logical{annotation: asDate, unit: millis}
	}
	return logical{}
}
