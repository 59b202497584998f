package rescue

import "github.com/silt/silt/internal/rows/value"

// The keys that Silt itself puts in rescued data.
const (
	FilePathKey      = "_file_path"
	CorruptRecordKey = "_corrupt_record"
)

// Writer builds one row's rescued data at a time. An enclosing object is written only once something inside it is.
type Writer struct {
	json []byte
	// path names the objects entered, of which the first `written` are open in json.
	path    [][]byte
	written int
	ending  []byte
}

// SetFile names the file of the rows that follow.
func (w *Writer) SetFile(url string) {
	w.ending = append(w.ending[:0], `"`+FilePathKey+`":`...)
	w.ending = append(value.AppendQuoted(w.ending, []byte(url)), '}')
}

// Enter moves into the object under a name.
func (w *Writer) Enter(name []byte) { w.path = append(w.path, name) }

// Leave undoes Enter.
func (w *Writer) Leave() {
	w.path = w.path[:len(w.path)-1]
	if w.written > len(w.path) {
		w.written--
		w.json[len(w.json)-1] = '}'
		w.json = append(w.json, ',')
	}
}

// Put rescues one field, whose value appendJSON must append as JSON.
func (w *Writer) Put(name []byte, appendJSON func(dst []byte) []byte) {
	w.begin(name)
	w.json = append(appendJSON(w.json), ',')
}

// PutCorrupt keeps the text of a record that did not parse.
func (w *Writer) PutCorrupt(text []byte) {
	w.json = append(w.json[:0], `{"`+CorruptRecordKey+`":`...)
	w.json = append(value.AppendQuoted(w.json, text), ',')
}

func (w *Writer) begin(name []byte) {
	if len(w.json) == 0 {
		w.json = append(w.json, '{')
	}
	for ; w.written < len(w.path); w.written++ {
		w.key(w.path[w.written])
		w.json = append(w.json, '{')
	}
	w.key(name)
}

func (w *Writer) key(name []byte) {
	w.json = value.AppendQuoted(w.json, name)
	// A source field called _file_path or _corrupt_record gets the suffix _2, since a JSON reader keeps only one of two equal keys.
	if w.written == 0 && (string(name) == FilePathKey || string(name) == CorruptRecordKey) {
		w.json = append(w.json[:len(w.json)-1], `_2"`...)
	}
	w.json = append(w.json, ':')
}

// Finish returns the row's rescued data, or nil if it has none. It lasts until the next row is begun.
func (w *Writer) Finish() []byte {
	if len(w.json) == 0 {
		return nil
	}
	w.json = append(w.json, w.ending...)
	row := w.json
	w.json = w.json[:0]
	return row
}
