package schema

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/stores"
)

func TestStoreFollowsOtherWriters(t *testing.T) {
	ctx, objects := t.Context(), stores.NewMemory("schemas")
	requests := 0
	reader := NewStore(stores.Intercept(objects, func(_ context.Context, _ stores.Request, do func() error) error {
		requests++
		return do()
	}))
	writer := NewStore(objects)
	expect := func(want *Version) {
		t.Helper()
		got, found, err := reader.Latest(ctx)
		if err != nil || found != (want != nil) || found && !reflect.DeepEqual(got, *want) {
			t.Fatalf("got %+v, %t, %v; want %+v", got, found, err, want)
		}
	}
	expect(nil)

	v := Version{
		Data: mustDDL(t, "`a b` INT"), Partition: StructOf(), Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), TableVersion: 3,
		Changes: []Change{{Kind: Added, Column: "a_b", To: "INT", File: "s3://b/a.json"}}, AddedIn: map[string]int64{"a_b": 0},
	}
	for v.Number = range int64(12) {
		if err := writer.Create(ctx, v); err != nil {
			t.Fatal(err)
		}
		expect(&v)
	}
	if err := writer.Create(ctx, v); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second version 11: %v", err)
	}
	if history, err := reader.History(ctx); err != nil || len(history) != 12 || history[10].Number != 10 {
		t.Errorf("got %d versions, %v", len(history), err)
	}
	requests = 0
	if expect(&v); requests != 2 {
		t.Errorf("an unchanged store took %d requests", requests)
	}

	for number := range int64(12) {
		if err := objects.Delete(ctx, key(number), ""); err != nil {
			t.Fatal(err)
		}
	}
	expect(nil)
}

func TestStoreRefusesWhatItCannotRead(t *testing.T) {
	for content, want := range map[string]string{"v2\n{}": "upgrade", "v1\n{": "damaged", `v1` + "\n" + `{"dataSchemaJson":"\"long\""}`: "not a struct"} {
		objects := stores.NewMemory("schemas")
		if err := objects.Create(t.Context(), key(0), []byte(content)); err != nil {
			t.Fatal(err)
		}
		if _, _, err := NewStore(objects).Latest(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "_schemas/0") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
