// Package value is a view of one decoded record: each value's kind and its source spelling.
package value

import (
	"iter"
	"slices"
)

// Kind says how a source gave a value.
type Kind uint8

// The kinds of value. Every spelling but Binary's is valid UTF-8.
const (
	Null Kind = iota
	// Bool is spelled true or false.
	Bool
	// Integer is an optional minus sign and any number of digits.
	Integer
	// Number is a JSON number with a fraction or an exponent, or NaN, Infinity or -Infinity.
	Number
	// String is text that the source marked as text, with its escapes undone.
	String
	// Text is a CSV cell, XML text, a map key or a folder value: its spelling alone says what it is.
	Text
	// Binary is raw bytes.
	Binary
	// Date is a typed source's date, spelled 2026-03-04.
	Date
	// Timestamp is a typed source's instant, spelled as RFC 3339 in UTC.
	Timestamp
	// Object is a struct or a map.
	Object
	Array
)

// Node is one value, without what it contains.
type Node struct {
	// Name is the key of an object's member.
	Name []byte
	// Text is a scalar's spelling. For an object or array it is the source's JSON text, if it had one.
	Text []byte
	// Typed is nil unless the source declared more of the value than its kind says.
	Typed *Typed
	// Size counts this node and all below it.
	Size int32
	Kind Kind
	// Surplus marks a cell past the last header, which is rescued and never becomes a column.
	Surplus bool
	// NotJSON marks text that --parse-json could not read, which is rescued and has no say in a type.
	NotJSON bool
	// HidesProtected marks JSON text that is not parsed, although a field inside is to be excluded or hashed. No message may quote it.
	HidesProtected bool
}

// Value is a node followed by everything below it, depth first. It points into
// its reader's buffers and lasts until the next record is read.
type Value []Node

// Kind is the kind of the value itself.
func (v Value) Kind() Kind { return v[0].Kind }

// Name is the value's key in the object that holds it.
func (v Value) Name() []byte { return v[0].Name }

// Text is the value's spelling; see Node.Text.
func (v Value) Text() []byte { return v[0].Text }

// Nested reports whether the value is an object or an array.
func (v Value) Nested() bool { return v[0].Kind == Object || v[0].Kind == Array }

// Empty reports whether the value contains no other.
func (v Value) Empty() bool { return len(v) == 1 }

// Items yields an object's members or an array's elements.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v[1:]; len(rest) > 0; {
			size := rest[0].Size
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Member returns an object's first member of a name, or nil. The object may be nil too.
func (v Value) Member(name []byte) Value {
	if v != nil {
		for m := range v.Items() {
			if string(m.Name()) == string(name) {
				return m
			}
		}
	}
	return nil
}

// Builder assembles one record at a time in memory that it reuses.
type Builder struct {
	nodes []Node
	arena []byte
}

// Reset starts the next record.
func (b *Builder) Reset() { b.nodes, b.arena = b.nodes[:0], b.arena[:0] }

// Grow makes room for more nodes at once, where adding them one by one would copy the others many times.
func (b *Builder) Grow(nodes int) { b.nodes = slices.Grow(b.nodes, nodes) }

// Add appends a scalar. It does not copy name or text.
func (b *Builder) Add(name []byte, kind Kind, text []byte) {
	b.nodes = append(b.nodes, Node{Name: name, Text: text, Size: 1, Kind: kind})
}

// Copy appends a whole value under another name. Like Add, it does not copy names or texts.
func (b *Builder) Copy(name []byte, v Value) {
	b.nodes = append(b.nodes, v...)
	b.nodes[len(b.nodes)-len(v)].Name = name
}

// AddSurplus appends a cell that has no header.
func (b *Builder) AddSurplus(name []byte, kind Kind, text []byte) {
	b.nodes = append(b.nodes, Node{Name: name, Text: text, Size: 1, Kind: kind, Surplus: true})
}

// Open starts an object or array, and returns the handle that Close takes.
func (b *Builder) Open(name []byte, kind Kind) int {
	b.Add(name, kind, nil)
	return len(b.nodes) - 1
}

// Close ends an object or array. sourceJSON is nil unless the source spelled it as JSON.
func (b *Builder) Close(handle int, sourceJSON []byte) {
	b.nodes[handle].Size = int32(len(b.nodes) - handle)
	b.nodes[handle].Text = sourceJSON
}

// Keep copies text into memory that lasts until Reset.
func (b *Builder) Keep(text []byte) []byte {
	start := len(b.arena)
	b.arena = append(b.arena, text...)
	return b.arena[start:len(b.arena):len(b.arena)]
}

// Truncate drops all but the first n nodes.
func (b *Builder) Truncate(n int) { b.nodes = b.nodes[:n] }

// Declare sets Node.Typed for the node that was added at a length.
func (b *Builder) Declare(at int, t *Typed) { b.nodes[at].Typed = t }

// Len is the number of nodes so far.
func (b *Builder) Len() int { return len(b.nodes) }

// Value is the record built since Reset.
func (b *Builder) Value() Value { return b.nodes }
