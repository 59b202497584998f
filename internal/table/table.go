// Package table joins a Delta table and a pipeline's ledger, so that both change in one commit.
// The essay in commit.go says why each file's rows then arrive exactly once.
package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

const appPrefix = "silt:"

// Config says where one pipeline of one table lives.
type Config struct {
	Data, State storage.Store
	Pipeline    string
	// StateLocation is where State is, without secrets, or empty for the default. The table
	// remembers it, so that Pipelines can find it.
	StateLocation      string
	AllowExistingTable bool
	// CountRows, if set, reads the table for clean-up, and returns the test for one of these files whose rows are all still there.
	CountRows func(context.Context, *Head, iter.Seq2[state.Entry, error]) (intact func(state.Entry) bool, err error)
}

// Table is one pipeline's view of a table. It is safe for concurrent use, and
// beside any number of others in other processes.
type Table struct {
	Config
	log    *delta.Log
	ledger *state.Store
	// manifest is the last one read or written. Manifests never change, so it can't be stale.
	manifest atomic.Pointer[state.Manifest]
	// pinned is nil until Pin. It then has the id of the table, or is empty until one has been seen.
	pinned atomic.Pointer[string]
	// Upkeep falls to the writer whose commit made it due, and to each that starts, in case that one died.
	owesCheckpoint, owesMerge atomic.Bool
}

var pipelineName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Open reads and writes nothing. The table need not exist.
func Open(c Config) (*Table, error) {
	if !pipelineName.MatchString(c.Pipeline) {
		return nil, stop("%q can't name a pipeline: use up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit", c.Pipeline)
	}
	t := &Table{Config: c, log: delta.NewLog(c.Data), ledger: state.NewStore(c.State)}
	t.owesCheckpoint.Store(true)
	t.owesMerge.Store(true)
	return t, nil
}

// StatePrefix is where in the table a pipeline keeps its state by default.
func StatePrefix(pipeline string) string { return "_silt/" + pipeline + "/" }

func stateProperty(pipeline string) string { return "silt." + pipeline + ".checkpointLocation" }

// Pipeline is one that has committed to a table.
type Pipeline struct {
	Name string
	// StateLocation is empty for the default.
	StateLocation string
}

// Pipelines lists a table's pipelines by name.
func Pipelines(ctx context.Context, data storage.Store) ([]Pipeline, error) {
	s, err := delta.NewLog(data).Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return pipelinesOf(s), nil
}

func pipelinesOf(s *delta.Snapshot) []Pipeline {
	var pipelines []Pipeline
	for _, app := range slices.Sorted(maps.Keys(s.Txns)) {
		if name, ok := strings.CutPrefix(app, appPrefix); ok {
			pipelines = append(pipelines, Pipeline{name, s.Metadata.Configuration[stateProperty(name)]})
		}
	}
	return pipelines
}

func stop(format string, args ...any) error { return delta.Refusal(fmt.Sprintf(format, args...)) }

// Permanent reports whether an error needs a person. After any other, start again from a new head.
func Permanent(err error) bool {
	_, refused := errors.AsType[delta.Refusal](err)
	return refused || errors.Is(err, state.ErrUnreadable)
}
