package text

import (
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

var blobType = schema.Type{Kind: schema.Struct, Fields: []schema.Field{
	{Name: "path", Type: schema.Type{Kind: schema.String}},
	{Name: "modificationTime", Type: schema.Type{Kind: schema.Timestamp}},
	{Name: "length", Type: schema.Type{Kind: schema.Long}},
	{Name: "content", Type: schema.Type{Kind: schema.Binary}},
}}

// blob is the binaryFile format, and the reader of its current file.
type blob struct {
	limit   int64
	in      format.Input
	done    bool
	content bytes.Buffer
	record  value.Builder
}

// NewBinary returns the binaryFile format: a row for each file, with its bytes as stored.
func NewBinary(o options.Options) (format.Format, error) {
	return &blob{limit: o.Format.MaxRecordBytes}, nil
}

func (r *blob) Open(in format.Input) (format.Reader, error) {
	if in.Size > r.limit {
		return nil, input.TooLong(r.limit)
	}
	r.in, r.done = in, false
	return r, nil
}

func (r *blob) Declared() schema.Type { return blobType }

func (r *blob) Next() (value.Value, error) {
	if r.done {
		return nil, io.EOF
	}
	r.done = true
	r.in.Room.Await(r.in.Size)
	r.content.Reset()
	r.content.Grow(int(r.in.Size) + bytes.MinRead)
	length, err := r.content.ReadFrom(r.in.Stream)
	if err != nil {
		return nil, err
	}
	name := func(i int) []byte { return []byte(blobType.Fields[i].Name) }
	r.record.Reset()
	root := r.record.Open(nil, value.Object)
	r.record.Add(name(0), value.String, []byte(spelling.Path(r.in.URL)))
	r.record.Add(name(1), value.Timestamp, r.in.Modified.UTC().Truncate(time.Microsecond).AppendFormat(nil, time.RFC3339Nano))
	r.record.Add(name(2), value.Integer, strconv.AppendInt(nil, length, 10))
	r.record.Add(name(3), value.Binary, r.content.Bytes())
	r.record.Close(root, nil)
	return r.record.Value(), nil
}

func (r *blob) Line() int64 { return 1 }

func (r *blob) Close() { r.in = format.Input{} }
