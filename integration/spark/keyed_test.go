package spark

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

const (
	withMarks = "--deletion-vectors"
	byShop    = "--partition-by=shop"
)

func TestDeltaRsAndDuckDBReadAKeyedTable(t *testing.T) {
	for _, c := range []struct {
		keys  string
		flags []string
	}{{keys: "id"}, {keys: "name"}, {"region,slot", []string{byShop}}} {
		t.Run(c.keys+", rewritten", func(t *testing.T) {
			newAccounts(t, c.keys, c.flags...).liveThrough(deltaRsSQL, deltaRsArrow, duckDBScan)
		})
		t.Run(c.keys+", marked", func(t *testing.T) {
			newAccounts(t, c.keys, append(c.flags, withMarks)...).liveThrough(deltaRsSQL, duckDBScan)
		})
	}
}

// If it read the table, it would return the marked rows too.
func TestDeltaRsRefusesDeletionVectorsThroughPyArrow(t *testing.T) {
	a := newAccounts(t, "id", withMarks)
	a.merge()
	a.merge()
	if err := oracle.Run("delta(args).to_pyarrow_table()", oracle.Delta(a.table), nil); err == nil || !strings.Contains(err.Error(), "deletionVectors") {
		t.Errorf("want a refusal that names the feature, got %v", err)
	}
}

// liveThrough takes a keyed table through all that Silt does to one, and has the engines read it after each step.
func (a *accounts) liveThrough(engines ...engine) {
	// The first to arrive is from the middle, so later batches have changes that lose to a row, and to a remembered delete.
	batches := [][]change{a.draw(60), a.draw(30), a.draw(2 * accountCount), a.draw(30), a.draw(30)}
	for _, i := range []int{2, 4, 0, 3, 1} {
		a.deliver(batches[i])
		a.load()
	}
	a.merge()
	if got, want := a.mostMarkings(), slices.Contains(a.flags, withMarks); want && got < 2 || !want && got > 0 {
		a.Fatalf("a data file was marked up to %d times, under %v", got, a.flags)
	}
	a.expectCurrentRows("after batches out of order", engines...)

	a.noted = true
	a.loadUntilCheckpoint(func() { a.deliver(a.draw(5)) })
	a.merge()
	a.vacuum()
	a.expectCurrentRows("after a new column, a checkpoint and a vacuum", engines...)

	a.silt("retype", "grade STRING")
	a.retyped = true
	a.merge()
	a.expectCurrentRows("after a retype", engines...)

	// New keys make a file of their own, so there is something to join even where merges rewrite files.
	a.deliver([]change{a.next(accountCount, false), a.next(accountCount+1, false)})
	a.load()
	a.compact()
	a.merge()
	a.vacuum()
	a.expectCurrentRows("after a compaction and a vacuum", engines...)
}

func (a *accounts) vacuum() {
	a.Helper()
	before := a.dataFiles()
	if a.silt("vacuum", "--retention=0 seconds"); a.dataFiles() == before {
		a.Fatal("there was nothing to vacuum")
	}
}

// mostMarkings is the most deletion vectors that the log has given to one data file.
func (s *site) mostMarkings() (most int) {
	markings := map[string]int{}
	for _, commit := range s.log("*.json") {
		text, err := os.ReadFile(commit)
		s.ok(err)
		for line := range bytes.Lines(text) {
			var action struct {
				Add struct {
					Path           string
					DeletionVector *struct{}
				}
			}
			if s.ok(json.Unmarshal(line, &action)); action.Add.DeletionVector != nil {
				markings[action.Add.Path]++
				most = max(most, markings[action.Add.Path])
			}
		}
	}
	return most
}
