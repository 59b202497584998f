package table_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
)

// setSchema commits a schema as another pipeline, which to this one is another engine.
func (s site) setSchema(schema string) {
	other, err := tabletest.Open(table.Config{Data: s.data, State: stores.Sub(s.state, "other/"), Pipeline: "other"})
	s.ok(err)
	s.commit(s.begin(other), table.Append{Schema: tabletest.Schema(schema)}, "")
}

func TestABatchThatBeganBeforeAColumnWentOrARuleCameStartsAgain(t *testing.T) {
	nested := strings.Replace(oneColumn, `"long"`, oneColumn, 1)
	for _, c := range []struct {
		after string
		want  table.ConflictKind
	}{
		{strings.Replace(nested, `"n"`, `"renamed"`, 1), table.SchemaChanged},
		{strings.Replace(nested, `"n","type":"long"`, `"renamed","type":"long"`, 1), table.SchemaChanged},
		{strings.Replace(nested, `{}`, `{"delta.columnMapping.physicalName":"another"}`, 1), table.SchemaChanged},
		{strings.Replace(nested, `{}`, `{"comment":"harmless"}`, 1), ""},
		// Its rows were not held to the new rule.
		{strings.Replace(nested, `{}`, `{"delta.invariants":"{\"expression\":{\"expression\":\"n.n > 0\"}}"}`, 1), table.SchemaChanged},
	} {
		s := newSite(t)
		s.setSchema(nested)
		b := s.begin(s.open())
		s.setSchema(c.after)
		s.commit(b, table.Append{Files: []table.DataFile{s.dataFile(b, 1)}}, c.want)
	}
}

func TestAWriterThatAlwaysLosesGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		rival := s.open()
		s.load(rival, "first")
		b := s.begin(s.onCommit(func(do func() error) error {
			s.commit(s.begin(rival), table.Amend{}, "")
			s.ok(rival.Upkeep(s.Context()))
			return do()
		}))
		if _, err := b.Commit(t.Context(), s.loading(b, "a")); !errors.Is(err, table.ErrOutrun) || table.Permanent(err) {
			t.Errorf("err = %v", err)
		}
	})
}

func TestAHoldFromAClockFarAheadIsNotWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.load(s.open(), "a")
		s.ok(table.HoldFor(s.begin(s.open()), t.Context(), 1000*time.Hour))
		began := time.Now()
		s.load(s.open(), "b")
		if waited := time.Since(began); waited != table.MaxHoldWait {
			t.Errorf("waited %v", waited)
		}
	})
}
