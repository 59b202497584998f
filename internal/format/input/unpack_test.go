package input

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/silt/silt/internal/testkit/formattest"
)

func newXz(w io.Writer) *xz.Writer {
	writer, _ := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(w)
	return writer
}

func randomText(random *rand.Rand, alphabet string, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestNoCutPassesForTheEnd(t *testing.T) {
	text := randomText(rand.New(rand.NewPCG(1, 1)), "abcdefgh,\n", 1500)
	var w Window
	for name, file := range map[string]string{"xz": compress(newXz, text), "lz4": compress(lz4.NewWriter, text), "zlib": compress(zlib.NewWriter, text)} {
		var passed []int
		for size := 12; size < len(file); size++ {
			if _, err := readAll(&w, formattest.File(file[:size]), defaults); err == nil {
				passed = append(passed, size)
			}
		}
		if len(passed) > 0 {
			t.Errorf("%s of %d bytes reads with no error when cut to %v", name, len(file), passed)
		}
	}
}

func TestZlibIsToldFromText(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var w Window
	for range 1000 {
		start := []string{"x^", "x\x01", "HK", "XG", "hC", "(S", "8O", "H\r"}[random.IntN(8)]
		alphabet := []string{"abcdefghijklmnop0123456789,;\n\"", "a", "ab\x01\n", "abc,\xe9\xfc\n"}[random.IntN(4)]
		if start == "x\x01" && strings.Contains(alphabet, "\xe9") {
			continue
		}
		text := start + randomText(random, alphabet, random.IntN(1<<random.IntN(11)))
		level := random.IntN(10)
		packed := compress(func(w io.Writer) *zlib.Writer { z, _ := zlib.NewWriterLevel(w, level); return z }, text)
		for _, file := range []string{text, packed} {
			if got, err := readAll(&w, formattest.File(file), defaults); got != text || err != nil {
				t.Fatalf("%q was read as %q, error %v", file, got, err)
			}
		}
	}
}

func TestWhatUnpacksTooFarIsRefused(t *testing.T) {
	zip := func(text string) string { return compress(gzip.NewWriter, text) }
	greedy := compress(newXz, "a")
	for name, c := range map[string]struct {
		file  string
		times int
		says  string
	}{
		"three layers":               {zip(zip(zip("a"))), 1000, "more than twice"},
		"past the limit":             {zip(long), 2, "--max-expansion"},
		"within the limit":           {zip(long), 3, ""},
		"layers count together":      {compress(newXz, compress(lz4.NewWriter, long)), 2, "--max-expansion"},
		"a dictionary of a gigabyte": {withDictionary(greedy, 36), 1000, "dictionary takes 1.0 GiB"},
	} {
		o := defaults
		o.MaxExpansion = c.times
		if _, err := readAll(new(Window), formattest.File(c.file), o); (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: error %v, want %q", name, err, c.says)
		}
	}
}

// withDictionary rewrites the size that the first block of an xz file asks for, and its header's checksum.
func withDictionary(file string, code byte) string {
	header := []byte(file[12:20])
	header[4] = code
	return file[:12] + string(binary.LittleEndian.AppendUint32(header, crc32.ChecksumIEEE(header))) + file[24:]
}

func TestTheDefaultLimitSparesWhatIsCompressedOnceWithZstd(t *testing.T) {
	const copies = 500
	once := strings.Repeat(compress(newZstd, long), copies)
	for file, refused := range map[string]bool{once: false, compress(gzip.NewWriter, once): true} {
		var w Window
		size, err := 0, w.Open(formattest.File(file), defaults)
		for ; err == nil && len(w.Buf) > 0; err = w.More() {
			size, w.Pos = size+len(w.Buf), len(w.Buf)
		}
		if (err != nil) != refused || (size == copies*len(long)) == refused {
			t.Errorf("%d bytes gave %d, error %v", len(file), size, err)
		}
	}
}
