package table_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func TestTransactRedoesWorkWithinItsBounds(t *testing.T) {
	taken, outdated := &table.Conflict{Kind: table.Taken, Detail: "taken"}, &table.Conflict{Kind: table.Outdated, Detail: "outdated"}
	other := errors.New("the store is down")
	for name, c := range map[string]struct {
		how                  table.OnConflict
		fault, want          error
		rounds, transactions int
		holds                bool
	}{
		"success":                  {table.Redo, nil, nil, 1, 1, false},
		"another error":            {table.Redo, other, other, 1, 1, false},
		"a chore gives way":        {table.Drop, taken, nil, 1, 1, false},
		"a file that stays gone":   {table.Redo, fs.ErrNotExist, fs.ErrNotExist, 3, 3, false},
		"endless conflicts":        {table.Redo, taken, taken, 20, 20, false},
		"the same, with a hold":    {table.RedoHolding, taken, taken, 20, 20, true},
		"catching up":              {table.CatchUp, outdated, outdated, 20, 1, true},
		"what can't be caught up ": {table.CatchUp, taken, taken, 20, 20, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			var logged strings.Builder
			tbl, err := tabletest.Open(table.Config{Data: s.data, State: s.state, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
			s.ok(err)
			s.load(tbl, "a")
			rounds, transactions, held := 0, map[*table.Transaction]bool{}, false
			err = tbl.Transact(t.Context(), c.how, func(tx *table.Transaction) error {
				rounds, transactions[tx], held = rounds+1, true, held || s.head().Manifest.Hold != nil
				return c.fault
			})
			if !errors.Is(err, c.want) || rounds != c.rounds || len(transactions) != c.transactions || held != c.holds {
				t.Errorf("%v after %d rounds in %d transactions, held: %t", err, rounds, len(transactions), held)
			}
			if warned := strings.Contains(logged.String(), "WARN"); warned != (rounds == 20) || s.head().Manifest.Hold != nil {
				t.Errorf("it logged %q, and left the hold %+v", logged.String(), s.head().Manifest.Hold)
			}
		})
	}
}
