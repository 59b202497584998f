package gunzip

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	kgzip "github.com/klauspost/compress/gzip"
)

func compress(t testing.TB, data []byte, level int) []byte {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, level)
	if err != nil {
		t.Fatal(err)
	}
	if level == gzip.BestSpeed {
		w.Header = gzip.Header{Name: "name", Comment: "comment", Extra: make([]byte, 3000)}
	}
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// mixed has literals so skewed that some get the longest codes, and matches of every distance and length.
func mixed(random *rand.Rand, size int) []byte {
	data := make([]byte, 0, size)
	for len(data) < size {
		if distance := 1 + random.IntN(1<<random.IntN(16)); distance <= len(data) && random.IntN(8) == 0 {
			for range 3 + random.IntN(1<<random.IntN(10)) {
				data = append(data, data[len(data)-distance])
			}
		}
		data = append(data, byte(random.ExpFloat64()*12))
	}
	return data
}

// eachLoop runs with the assembly, where there is any, and without.
func eachLoop(run func()) {
	defer func(has bool) { hasQuickLoop = has }(hasQuickLoop)
	run()
	hasQuickLoop = false
	run()
}

func read(r *Reader, source io.Reader) ([]byte, error) {
	r.Reset(source)
	return io.ReadAll(r)
}

func TestRoundTrip(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 2)), new(Reader)
	var members, all []byte
	for _, size := range []int{0, 1, 100, 5000, 700_000} {
		data := mixed(random, size)
		for _, level := range []int{gzip.HuffmanOnly, gzip.NoCompression, gzip.BestSpeed, gzip.DefaultCompression} {
			members, all = append(members, compress(t, data, level)...), append(all, data...)
		}
	}
	members = append(members, 0, 0, 0)
	eachLoop(func() {
		for _, source := range []io.Reader{bytes.NewReader(members), iotest.OneByteReader(bytes.NewReader(members))} {
			if got, err := read(r, source); err != nil || !bytes.Equal(got, all) {
				t.Fatalf("%d bytes, want %d; error %v", len(got), len(all), err)
			}
		}
	})
}

func TestEveryCutIsAnError(t *testing.T) {
	random, r, denied := rand.New(rand.NewPCG(3, 4)), new(Reader), errors.New("denied")
	for _, level := range []int{gzip.NoCompression, gzip.BestSpeed, gzip.DefaultCompression} {
		file := compress(t, mixed(random, 3000), level)
		for cut := 1; cut < len(file); cut++ {
			if _, err := read(r, bytes.NewReader(file[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("level %d, cut at %d of %d: %v", level, cut, len(file), err)
			}
			if _, err := read(r, io.MultiReader(bytes.NewReader(file[:cut+1]), iotest.ErrReader(denied))); !errors.Is(err, denied) {
				t.Fatalf("level %d, failing at %d: %v", level, cut+1, err)
			}
		}
	}
}

func TestDamageIsJudgedAsByTheStandardLibrary(t *testing.T) {
	random, r := rand.New(rand.NewPCG(5, 6)), new(Reader)
	file := compress(t, mixed(random, 4000), gzip.DefaultCompression)
	for range 3000 {
		damaged := slices.Clone(file)
		damaged[10+random.IntN(len(file)-10)] ^= 1 << random.IntN(8)
		compare(t, r, damaged[10:])
	}
}

// compare reads one DEFLATE stream and its trailer. Where only the checksum is wrong, the bytes must still agree.
func compare(t *testing.T, r *Reader, body []byte) {
	source := bytes.NewReader(append([]byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0}, body...))
	standard, _ := gzip.NewReader(source)
	standard.Multistream(false)
	want, wantErr := io.ReadAll(standard)
	length := source.Size()
	if wantErr == nil {
		length -= int64(source.Len())
	}
	eachLoop(func() {
		got, err := read(r, io.NewSectionReader(source, 0, length))
		if (err == nil) != (wantErr == nil) || (err == nil || errors.Is(wantErr, gzip.ErrChecksum)) && !bytes.Equal(got, want) {
			t.Fatalf("%d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
		}
	})
}

func FuzzReader(f *testing.F) {
	random, r := rand.New(rand.NewPCG(7, 8)), new(Reader)
	for _, size := range []int{10, 300, 3000} {
		f.Add(compress(f, mixed(random, size), gzip.DefaultCompression)[10:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		compare(t, r, body)
		// Any header may come, and must only not panic.
		_, _ = read(r, bytes.NewReader(append([]byte{0x1f, 0x8b, 8}, body...)))
	})
}

func BenchmarkInflate(b *testing.B) {
	random := rand.New(rand.NewPCG(9, 10))
	var text []byte
	for i := 0; len(text) < 8<<20; i++ {
		text = fmt.Appendf(text, `{"id":%d,"session":"%016x","customer":{"tier":"%s","visits":%d},"total":%.2f}`+"\n",
			i, random.Uint64(), []string{"gold", "silver", "none"}[random.IntN(3)], random.IntN(50), random.Float64()*500)
	}
	file, ours := compress(b, text, gzip.DefaultCompression), new(Reader)
	run := func(name string, open func(io.Reader) (io.Reader, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r, err := open(bytes.NewReader(file))
				if err != nil {
					b.Fatal(err)
				}
				n, err := io.Copy(io.Discard, r)
				if b.SetBytes(n); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("standard", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) })
	run("klauspost", func(r io.Reader) (io.Reader, error) { return kgzip.NewReader(r) })
	eachLoop(func() {
		run(fmt.Sprint("assembly=", hasQuickLoop), func(r io.Reader) (io.Reader, error) { ours.Reset(r); return ours, nil })
	})
}
