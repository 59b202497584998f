package batch

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/storage"
)

// buggy is the JSON format with a bug, which a file named "bad" trips at one step.
type buggy struct {
	format.Format
	format.Reader
	step, url string
	rows      int
}

func (b *buggy) trip(step string) {
	if step == b.step && strings.Contains(b.url, "bad") {
		panic("tripped in " + step)
	}
}

func (b *buggy) Split(in format.Input, size int64) ([]format.Part, error) {
	b.url = in.URL
	b.trip("split")
	return b.Format.(format.Splitter).Split(in, size)
}

func (b *buggy) Open(in format.Input) (_ format.Reader, err error) {
	b.url, b.rows = in.URL, 0
	b.trip("open")
	b.Reader, err = b.Format.Open(in)
	return b, err
}

func (b *buggy) Next() (value.Value, error) {
	b.trip("first row")
	record, err := b.Reader.Next()
	if err != nil {
		b.trip("end")
	}
	if b.step == "fitting" && err == nil && strings.Contains(b.url, "bad") {
		record[1].Size = 1000
	}
	return record, err
}

func (b *buggy) Fill(t format.Target) int {
	if b.step == "half a value" && strings.Contains(b.url, "bad") {
		leaf := t.Batch().Root.Leaves[0]
		leaf.Data = append(leaf.Data, 1, 2, 3, 4, 5, 6, 7, 8)
		b.trip(b.step)
	}
	return 0
}

func (b *buggy) Close() {
	b.trip("close")
	b.Reader.Close()
}

type buggyStore struct{ storage.Store }

func (s buggyStore) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	if strings.Contains(key, "bad") {
		panic("tripped in the store")
	}
	return s.Store.Open(ctx, key, r)
}

func withBug(step string) func(*Loader) {
	return func(l *Loader) {
		if step == "fetch" {
			l.config.Source = buggyStore{l.config.Source}
		}
		wrapFormats(l, func(f format.Format) format.Format { return &buggy{Format: f, step: step} })
	}
}

func wrapFormats(l *Loader, wrap func(format.Format) format.Format) {
	l.formats = func(name string) (formats.Kind, error) {
		kind, err := formats.Lookup(name)
		sound := kind.New
		kind.New = func(o options.Options) (format.Format, error) {
			f, err := sound(o)
			return wrap(f), err
		}
		return kind, err
	}
}

func TestAPanicFailsOnlyItsFile(t *testing.T) {
	var want []string
	for n := range 30 {
		want = append(want, fmt.Sprintf(`{"n":%d,"_rescued_data":null}`, n))
	}
	slices.Sort(want)
	for _, step := range []string{"fetch", "open", "first row", "fitting", "half a value", "end", "close"} {
		for _, flags := range [][]string{{"parallelism=1", "infer-column-types=true"}, {"parallelism=3", "infer-column-types=true"}, {"parallelism=1", "schema=n BIGINT", "rescued-data-column=_rescued_data"}} {
			for _, badRows := range []int{5, 3000} {
				t.Run(fmt.Sprint(step, flags, badRows), func(t *testing.T) {
					r := newRig(t, flags...)
					r.tune, r.adapt = small, withBug(step)
					result := r.load(r.put("a.json", numbered(0, 10)), r.put("b.json", numbered(10, 20)),
						r.put("bad.json", numbered(100, 100+badRows)), r.put("c.json", numbered(20, 30)))
					same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Loaded, decode.Loaded, decode.Failed, decode.Loaded}))
					same(t, "the reason names the panic", strings.Contains(result.Files[2].Err.Error(), "panic: "), true)
					same(t, "stacks logged", strings.Count(r.log.String(), "stack="), 1)
					same(t, "rows", lines(r.rows()...), lines(want...))
					same(t, "data files left", len(r.keys(r.config.Data)), len(r.adds))
				})
			}
		}
	}
}

func TestAFileWhoseSplitPanicsIsReadWhole(t *testing.T) {
	r := newRig(t, "parallelism=2")
	r.tune, r.adapt = small, withBug("split")
	r.load(r.put("bad.json", numbered(0, 3000)))
	same(t, "rows", len(r.rows()), 3000)
	same(t, "stacks logged", strings.Count(r.log.String(), "tripped in split"), 1)
}
