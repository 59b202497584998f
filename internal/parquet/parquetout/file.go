package parquetout

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/schema"
)

const (
	magic = "PAR1"
	// createdBy has the form that Java's reader must be able to parse before it trusts a string's statistics.
	createdBy = "silt version 1.0.0 (build parquetout)"
)

// File writes row groups and then a footer. Its methods must not be called at the same time.
type File struct {
	out    *bufio.Writer
	codec  format.CompressionCodec
	leaves []leafLayout
	totals []summary
	exact  bool
	footer format.FileMetaData
	size   int64
	err    error
}

// NewFile starts a file of a struct type.
func NewFile(w io.Writer, t schema.Type, o Options) *File {
	l := newLayout(t, o)
	f := &File{out: bufio.NewWriterSize(w, 32<<10), leaves: l.leaves, totals: make([]summary, len(l.leaves)), exact: o.Stats.Exact}
	f.codec, f.err = codecNamed(o.Codec)
	f.footer = format.FileMetaData{Version: 1, Schema: l.elements, CreatedBy: createdBy}
	for range l.leaves {
		f.footer.ColumnOrders = append(f.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	f.write([]byte(magic))
	return f
}

// Size is the number of bytes so far, and after Close the file's size.
func (f *File) Size() int64 { return f.size }

// Rows is the number of rows so far.
func (f *File) Rows() int64 { return f.footer.NumRows }

// Append writes a row group and releases it. After an error the file is of no use.
func (f *File) Append(g *RowGroup) error {
	defer g.Release()
	if g.rows == 0 {
		return f.err
	}
	group := format.RowGroup{NumRows: g.rows, FileOffset: f.size, Ordinal: int16(len(f.footer.RowGroups))}
	group.Columns = make([]format.ColumnChunk, len(g.chunks))
	for i := range g.chunks {
		group.Columns[i].MetaData = f.writeChunk(&f.leaves[i], &g.chunks[i])
		group.TotalByteSize += g.chunks[i].uncompressed
		f.totals[i].merge(g.chunks[i].summary)
	}
	group.TotalCompressedSize = f.size - group.FileOffset
	f.footer.RowGroups = append(f.footer.RowGroups, group)
	f.footer.NumRows += g.rows
	return f.err
}

func (f *File) writeChunk(l *leafLayout, c *chunk) format.ColumnMetaData {
	meta := format.ColumnMetaData{
		Type: l.physical, PathInSchema: l.path, Codec: f.codec, NumValues: c.levels, TotalUncompressedSize: c.uncompressed,
		Encoding: []format.Encoding{format.RLE}, EncodingStats: c.encodings, Statistics: c.footer(l),
	}
	for _, used := range c.encodings {
		if !slices.Contains(meta.Encoding, used.Encoding) {
			meta.Encoding = append(meta.Encoding, used.Encoding)
		}
	}
	start := f.size
	if c.dictionary != nil {
		meta.DictionaryPageOffset = start
		f.write(c.dictionary)
	}
	meta.DataPageOffset = f.size
	for _, p := range c.pages {
		f.write(p)
	}
	meta.TotalCompressedSize = f.size - start
	return meta
}

// Close writes the footer. It does not close the writer.
func (f *File) Close() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	if err != nil {
		return err
	}
	f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	if f.err == nil {
		f.err = f.out.Flush()
	}
	return f.err
}

func (f *File) write(data []byte) {
	f.size += int64(len(data))
	if f.err == nil {
		_, f.err = f.out.Write(data)
	}
}
