package simulation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/decode"
)

// demand is what the files that were read have asked of one column.
type demand struct {
	// reading counts the batches under way that have the field, and lastRead is the table's version when one last ended.
	reading  int
	lastRead int64
	// added are the versions at which Silt added the column.
	added []int64
	// addedByOther is the version at which the other engine last did.
	addedByOther int64
}

func (t *truth) demandFor(path string) *demand {
	if t.demands[path] == nil {
		t.demands[path] = &demand{lastRead: -2}
	}
	return t.demands[path]
}

// isOpen reports whether a file has had the field since Silt last added its column to the table at a version,
// or the other engine has added the column since that version.
func (d *demand) isOpen(version int64) bool {
	met := int64(-1)
	for _, v := range d.added {
		if v <= version {
			met = v
		}
	}
	return d.reading > 0 || d.lastRead >= met || d.addedByOther > version
}

// watchedLoader fails the run if a batch adds a column that no file asks for, such as one that was dropped.
type watchedLoader struct {
	batch.FileLoader
	p *process
}

func (l watchedLoader) Load(ctx context.Context, request batch.Request) (*batch.Result, error) {
	t := l.p.truth
	var demands []*demand
	t.mu.Lock()
	for _, f := range request.Files {
		u := t.upload(f.Key, f.Version)
		if u.reads++; u.reads == 1 {
			u.firstRead = time.Now()
		}
		for path := range t.records[u.ids[0]] {
			demands = append(demands, t.demandFor(path))
		}
	}
	for _, d := range demands {
		d.reading++
	}
	t.mu.Unlock()

	result, err := l.FileLoader.Load(ctx, request)

	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range demands {
		d.reading, d.lastRead = d.reading-1, t.version
	}
	if err != nil {
		return nil, err
	}
	head := request.Table
	if slices.ContainsFunc(result.Files, func(o batch.Outcome) bool { return o.Status == decode.Loaded }) {
		t.count("loaded " + result.Format)
	}
	for _, overtaker := range []string{"RETYPE", foreignDrop, foreignRename, foreignAdd} {
		if t.lastVersionOf[overtaker] > max(head.Version, 0) {
			t.count("batch overtaken by " + overtaker)
		}
	}
	// A first schema comes from a sample, which is more than the batch's files.
	if head.SchemaVersion >= 0 && result.Schema != head.Schema {
		for _, c := range missingFrom(parseColumns([]byte(head.Schema), column{}), parseColumns([]byte(result.Schema), column{})) {
			if !t.demandFor(c.path).isOpen(head.Version) {
				t.failf("%s adds the column %s, though no file has had it since it was dropped", l.p.name, c.path)
			}
		}
	}
	return result, nil
}

// missingFrom returns the columns of after that before lacks.
func missingFrom(before, after []column) []column {
	return slices.DeleteFunc(slices.Clone(after), func(c column) bool {
		return slices.ContainsFunc(before, func(b column) bool { return b.path == c.path })
	})
}

// noteColumns follows a commit's change of schema.
func (t *truth) noteColumns(change commit) {
	operation, after := change.operation, change.columns
	for _, c := range missingFrom(t.columns, after) {
		switch d := t.demandFor(c.path); {
		case strings.HasPrefix(operation, "foreign"):
			d.addedByOther = change.shownIn
		case operation != "RETYPE":
			if d.added = append(d.added, t.version); len(d.added) > 1 {
				t.count("column came back")
			}
		}
	}
	for _, c := range missingFrom(after, t.columns) {
		if strings.Contains(c.path, ".") {
			t.count("nested field gone by " + operation)
		}
	}
	t.columns = after
}
