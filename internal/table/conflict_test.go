package table

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
)

// setSchema commits a schema as another pipeline, which to this one is another engine.
func (s site) setSchema(schema string) {
	other, err := Open(Config{Data: s.data, State: stores.Sub(s.state, "other/"), Pipeline: "other"})
	s.ok(err)
	s.commit(s.begin(other), Change{Schema: func(string) (string, error) { return schema, nil }}, "")
}

func TestABatchThatBeganBeforeAColumnWentStartsAgain(t *testing.T) {
	nested := strings.Replace(oneColumn, `"long"`, oneColumn, 1)
	for _, c := range []struct {
		after string
		want  ConflictKind
	}{
		{strings.Replace(nested, `"n"`, `"renamed"`, 1), SchemaChanged},
		{strings.Replace(nested, `"n","type":"long"`, `"renamed","type":"long"`, 1), SchemaChanged},
		{strings.Replace(nested, `{}`, `{"delta.columnMapping.physicalName":"another"}`, 1), SchemaChanged},
		{strings.Replace(nested, `{}`, `{"comment":"harmless"}`, 1), ""},
	} {
		s := newSite(t)
		s.setSchema(nested)
		b := s.begin(s.open())
		s.setSchema(c.after)
		s.commit(b, Change{Add: []DataFile{s.dataFile(b, 1)}}, c.want)
	}
}

func TestAWriterThatAlwaysLosesGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		rival := s.open()
		s.load(rival, "first")
		b := s.begin(s.onCommit(func(do func() error) error {
			s.commit(s.begin(rival), Change{}, "")
			s.ok(rival.Upkeep(s.Context()))
			return do()
		}))
		if _, err := b.Commit(t.Context(), s.loading(b, "a")); !errors.Is(err, errOutrun) || Permanent(err) {
			t.Errorf("err = %v", err)
		}
	})
}

func TestAHoldFromAClockFarAheadIsNotWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.load(s.open(), "a")
		s.ok(s.begin(s.open()).Hold(t.Context(), 1000*time.Hour))
		began := time.Now()
		s.load(s.open(), "b")
		if waited := time.Since(began); waited != maxHoldWait {
			t.Errorf("waited %v", waited)
		}
	})
}
