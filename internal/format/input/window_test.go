package input

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/testkit/formattest"
)

var defaults = options.Default().Format

func readAll(w *Window, in format.Input, o options.Format) (string, error) {
	defer w.Close()
	var all []byte
	for err := w.Open(in, o); ; err = w.More() {
		if err != nil {
			return "", err
		}
		if all, w.Pos = append(all, w.Buf[w.Pos:]...), len(w.Buf); w.EOF {
			return string(all), nil
		}
	}
}

func compress[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		panic(err)
	}
	return out.String()
}

func newZstd(w io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	return encoder
}

func hadoop(chunks ...string) string {
	out := binary.BigEndian.AppendUint32(nil, uint32(len(strings.Join(chunks, ""))))
	for _, chunk := range chunks {
		compressed := snappy.Encode(nil, []byte(chunk))
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(compressed))), compressed...)
	}
	return string(out)
}

var long = strings.Repeat("a line of text\n", 40_000)

// compressed has files of two members each, the second of them "hi\n".
func compressed() map[string]struct{ file, text string } {
	const hiBzip2 = "BZh91AY\x26SY\x1d\x5eY\xd5\x00\x00\x00\xc1\x00\x00\x10\x00\x60\x20\x00\x21\x98\x19\x84aw\x24S\x85\x09\x01\xd5\xe5\x9dP"
	return map[string]struct{ file, text string }{
		"gzip":          {compress(gzip.NewWriter, long) + compress(gzip.NewWriter, "hi\n"), long + "hi\n"},
		"zstd":          {compress(newZstd, long) + compress(newZstd, "hi\n"), long + "hi\n"},
		"framed snappy": {compress(snappy.NewBufferedWriter, long) + compress(snappy.NewBufferedWriter, "hi\n"), long + "hi\n"},
		"Hadoop snappy": {hadoop(long[:100], long[100:]) + hadoop("hi\n"), long + "hi\n"},
		"bzip2":         {hiBzip2 + hiBzip2, "hi\nhi\n"},
		"xz":            {compress(newXz, long) + compress(newXz, "hi\n"), long + "hi\n"},
		"lz4":           {compress(lz4.NewWriter, long) + compress(lz4.NewWriter, "hi\n"), long + "hi\n"},
		"zlib":          {compress(zlib.NewWriter, long) + compress(zlib.NewWriter, "hi\n"), long + "hi\n"},
		"gzip twice":    {compress(gzip.NewWriter, compress(gzip.NewWriter, long)+compress(gzip.NewWriter, "hi\n")), long + "hi\n"},
		"zlib in zstd":  {compress(newZstd, compress(zlib.NewWriter, long)) + compress(newZstd, compress(zlib.NewWriter, "hi\n")), long + "hi\n"},
	}
}

func TestDecompression(t *testing.T) {
	var w Window
	for name, c := range compressed() {
		if got, err := readAll(&w, formattest.File(c.file), defaults); err != nil || got != c.text {
			t.Errorf("%s: %d bytes, want %d; error %v", name, len(got), len(c.text), err)
		}
		for cut := 1; cut < 10; cut++ {
			_, err := readAll(&w, formattest.File(c.file[:len(c.file)-cut]), defaults)
			if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s without its last %d bytes: error %v", name, cut, err)
			}
		}
		for _, failure := range []error{io.ErrUnexpectedEOF, errors.New("denied")} {
			in := format.Input{Stream: io.MultiReader(strings.NewReader(c.file[:len(c.file)-3]), iotest.ErrReader(failure))}
			if _, err := readAll(&w, in, defaults); !errors.Is(err, failure) {
				t.Errorf("%s: the store's error became %v", name, err)
			}
		}
	}
}

func TestEncodings(t *testing.T) {
	const bad = "\xff\xff\xff"
	for _, c := range []struct{ name, file, encoding, want, says string }{
		{name: "UTF-8 mark", file: "\xef\xbb\xbfé", want: "é"},
		{name: "a mark beats the flag", file: "\xef\xbb\xbfé", encoding: "latin1", want: "é"},
		{name: "UTF-16LE", file: "\xff\xfea\x00\xe9\x00", want: "aé"},
		{name: "UTF-16BE", file: "\xfe\xff\x00a\xd8\x3d\xde\x00", want: "a😀"},
		{name: "UTF-32", file: "\xff\xfe\x00\x00a\x00\x00\x00", want: "a"},
		{name: "inside gzip", file: compress(gzip.NewWriter, "\xff\xfea\x00"), want: "a"},
		{name: "U+FFFD itself, and a lone surrogate", file: "\xff\xfe\xfd\xff\x00\xd8a\x00\xfd\xff", want: "\uFFFD" + bad + "a\uFFFD"},
		{name: "half a character", file: "\xff\xfea\x00b", want: "a" + bad},
		{name: "windows-1252", file: "\x80\x81", encoding: "cp1252", want: "€" + bad},
		{name: "Shift JIS", file: "\x93\xfa\x96\x7b", encoding: "Shift_JIS", want: "日本"},
		{name: "named UTF-16", file: "\x00a\x00b\x00c\x00d\x00e", encoding: "utf-16be", want: "abcde"},
		{name: "invalid UTF-8 stays", file: "a\xe9", want: "a\xe9"},
		{name: "text that starts as bzip2 does", file: "BZh9,x", want: "BZh9,x"},
		{name: "UTF-16 without a mark", file: "a\x00b\x00", says: "--encoding UTF-16LE"},
		{name: "an old workbook", file: OldWorkbookMagic + "....", says: "spreadsheet"},
		{name: "7z", file: "7z\xbc\xaf\x27\x1c....", says: "zip or tar"},
		{name: "unknown", file: "a", encoding: "klingon", says: "--encoding"},
	} {
		o := defaults
		o.Encoding = c.encoding
		got, err := readAll(new(Window), formattest.File(c.file), o)
		if got != c.want || (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %q, want %q; error %v", c.name, got, c.want, err)
		}
	}
}

func TestALongRecordTakesFewReadsAndIsBounded(t *testing.T) {
	var w Window
	o := defaults
	o.MaxRecordBytes = 8 << 20
	err, reads := w.Open(formattest.File(make([]byte, 9<<20)), o), 0
	for ; err == nil && !w.EOF; reads++ {
		err = w.More()
	}
	if !errors.Is(err, ErrTooLong) || reads > 8 || cap(w.Buf) > 9<<20 {
		t.Errorf("error %v after %d reads into %d bytes", err, reads, cap(w.Buf))
	}
}

func TestSmallFilesReuseMemory(t *testing.T) {
	var w Window
	for _, file := range []string{"hi\n", compress(gzip.NewWriter, strings.Repeat("hi\n", 50))} {
		allocations := testing.AllocsPerRun(20, func() {
			if err := w.Open(formattest.File(file), defaults); err != nil {
				t.Fatal(err)
			}
			w.Close()
		})
		if allocations > 10 {
			t.Errorf("%v allocations for a file", allocations)
		}
	}
}

func TestSplitLines(t *testing.T) {
	file := "\uFEFF" + strings.Repeat("start\n more\n", 1000)
	starts := func(line []byte) bool { return string(line) == "start" }
	in := formattest.File(file)
	parts, err := SplitLines(in, defaults, 1000, starts)
	joined := "\uFEFF"
	for _, part := range parts {
		text, err := readAll(new(Window), formattest.Part(in, part), defaults)
		if joined += text; err != nil || !strings.HasPrefix(text, "start\n") {
			t.Fatalf("part %v: %.10q, error %v", part, text, err)
		}
	}
	if err != nil || len(parts) != 12 || joined != file {
		t.Errorf("%d parts, error %v", len(parts), err)
	}
	for _, head := range []string{"\x1f\x8b", "\xff\xfe"} {
		if parts, err := SplitLines(formattest.File(head+file), defaults, 1000, starts); parts != nil || err != nil {
			t.Errorf("a file that starts with %q gave %v, %v", head, parts, err)
		}
	}
}

func FuzzWindow(f *testing.F) {
	for _, seed := range []string{hadoop("ab", "cd"), compress(gzip.NewWriter, "hi"), "\xff\xfea\x00\xfd\xff\x00\xd8"} {
		f.Add([]byte(seed))
	}
	var w Window
	f.Fuzz(func(t *testing.T, file []byte) {
		got, err := readAll(&w, formattest.File(file), defaults)
		in := formattest.File(file)
		in.Stream = iotest.OneByteReader(in.Stream)
		if slow, slowErr := readAll(&w, in, defaults); slow != got || (err == nil) != (slowErr == nil) {
			t.Fatalf("read at once: %q, %v; byte by byte: %q, %v", got, err, slow, slowErr)
		}
		if hasPrefix(file, "\xff\xfe") && utf8.ValidString(got) && strings.Count(got, replacement) > bytes.Count(file, []byte("\xfd\xff")) {
			t.Fatalf("undecodable bytes became U+FFFD in %q", got)
		}
	})
}
