package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/discovery"
	"github.com/silt/silt/internal/discovery/notification"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/storage"
)

const fileRetention = 7 * 24 * time.Hour

// truth follows the table's one real history, with a log reader and a Parquet reader that are
// not Silt's, and checks every commit, deletion and acknowledgement against it as it happens.
type truth struct {
	*world
	mu sync.Mutex
	// uploads has every version of every source file, oldest first.
	uploads map[string][]*upload
	version int64
	// live has the ids of each live data file's rows, and rows counts each id.
	live    map[string][]string
	rows    map[string]int
	removed map[string]time.Time
	columns string
	// amounts has each row's amount as its source spelled it, and textual says which data files hold that column as text.
	amounts map[string]string
	textual map[string]bool
}

// upload is one version of a source file.
type upload struct {
	key, version string
	ids          []string
	// column is one that its records bring, if any.
	column string
	// damaged is cut short, and withdrawn was deleted by its owner.
	damaged, withdrawn bool
}

func newTruth(w *world) *truth {
	return &truth{
		world: w, version: -1, uploads: map[string][]*upload{}, live: map[string][]string{}, rows: map[string]int{}, removed: map[string]time.Time{},
		amounts: map[string]string{}, textual: map[string]bool{},
	}
}

func commitKey(version int64) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

// watch carries out a request, and checks what it does.
func (t *truth) watch(who string, store storage.Store, r storage.Request, do func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var before storage.Object
	if r.Op == storage.OpDelete {
		before, _ = store.Stat(context.Background(), r.Key)
	}
	err := do()
	switch {
	case err != nil:
	// A commit under any other version's name has only taken one that log clean-up freed.
	case store == t.data && r.Op == storage.OpCreate && r.Key == commitKey(t.version+1):
		t.committed(who)
	case store == t.data && r.Op == storage.OpCreate && strings.HasSuffix(r.Key, ".json"):
		t.count("commit under a freed name")
	case store == t.data && before.Key != "":
		t.count("deletion from the table")
		if _, live := t.live[r.Key]; live || time.Since(t.removed[r.Key]) < fileRetention {
			t.failf("%s deleted %s, which is live or within its retention", who, r.Key)
		}
	case store == t.source && before.Key != "":
		t.count("source cleaned")
		if u := t.upload(r.Key, before.Version); !t.has(u) {
			t.failf("%s deleted the source file %s at a version that is not in the table", who, r.Key)
		}
	}
	return err
}

func (t *truth) committed(who string) {
	t.version++
	body, _ := storage.ReadAll(context.Background(), t.data, commitKey(t.version))
	before, replayed := maps.Clone(t.rows), false
	for line := range bytes.Lines(body) {
		var action struct {
			Add, Remove *struct {
				Path              string
				DeletionTimestamp int64
			}
			MetaData   *struct{ SchemaString string }
			CommitInfo *struct{ Operation string }
		}
		switch err := json.Unmarshal(line, &action); {
		case err != nil:
			t.failf("%s wrote a bad commit: %v", who, err)
		case action.CommitInfo != nil:
			t.count(action.CommitInfo.Operation)
			replayed = action.CommitInfo.Operation == "REPLAY"
		case action.MetaData != nil:
			t.columns = action.MetaData.SchemaString
		case action.Add != nil:
			t.add(who, action.Add.Path)
		case action.Remove != nil:
			for _, id := range t.live[action.Remove.Path] {
				t.rows[id]--
			}
			delete(t.live, action.Remove.Path)
			t.removed[action.Remove.Path] = time.UnixMilli(action.Remove.DeletionTimestamp)
		}
	}
	for _, versions := range t.uploads {
		t.checkFile(who, versions, before, replayed)
	}
	t.checkTypes(who)
}

func (t *truth) add(who, key string) {
	columns, text, err := readColumns(t.data, key, "id", "amount", "_rescued_data")
	if err != nil {
		t.failf("%s committed %s: %v", who, key, err)
		return
	}
	t.live[key], t.textual[key] = columns["id"], text["amount"]
	for i, id := range columns["id"] {
		t.rows[id]++
		t.checkAmount(who, id, columns["amount"][i], columns["_rescued_data"][i], text["amount"])
	}
}

// readColumns spells the values of some columns, and says which of them hold text.
func readColumns(store storage.Store, key string, names ...string) (columns map[string][]string, text map[string]bool, err error) {
	data, err := storage.ReadAll(context.Background(), store, key)
	if err != nil {
		return nil, nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.ReadBufferSize(256))
	if err != nil {
		return nil, nil, err
	}
	columns, text = map[string][]string{}, map[string]bool{}
	for _, name := range names {
		column, found := file.Schema().Lookup(name)
		if !found {
			return nil, nil, fmt.Errorf("it has no column %s", name)
		}
		text[name] = column.Node.Type().Kind() == parquet.ByteArray
		for _, group := range file.RowGroups() {
			reader := parquet.NewColumnChunkValueReader(group.ColumnChunks()[column.ColumnIndex])
			values := make([]parquet.Value, group.NumRows())
			for err = nil; err == nil; {
				var n int
				n, err = reader.ReadValues(values)
				for _, v := range values[:n] {
					columns[name] = append(columns[name], v.String())
				}
			}
			if reader.Close(); !errors.Is(err, io.EOF) {
				return nil, nil, err
			}
		}
	}
	return columns, text, nil
}

// checkFile holds a file's rows in the table to its overwrite policy.
func (t *truth) checkFile(who string, versions []*upload, before map[string]int, replayed bool) {
	policy, present := t.options.Files.OnOverwrite, 0
	for i, u := range versions {
		times, was := t.rows[u.ids[0]], before[u.ids[0]]
		newer := slices.ContainsFunc(versions[i+1:], t.has)
		switch {
		case slices.ContainsFunc(u.ids, func(id string) bool { return t.rows[id] != times }):
			t.failf("%s left only some of the rows of %s", who, u.ids[0])
		case times > 1, times == 1 && u.damaged:
			t.failf("%s left the rows of %s in the table %d times (damaged: %v)", who, u.ids[0], times, u.damaged)
		case times < was && (policy != options.OverwriteReplace && !replayed || !newer):
			t.failf("%s lost the rows of %s", who, u.ids[0])
		case times > was && newer:
			t.failf("%s loaded %s after a newer version", who, u.ids[0])
		case times == 1 && !strings.Contains(t.columns, u.column):
			t.failf("%s left the table without the column %s of %s", who, u.column, u.ids[0])
		}
		present += times
	}
	if present > 1 && policy != options.OverwriteAppend {
		t.failf("%s left %d versions of %s in the table", who, present, versions[0].key)
	}
}

func (t *truth) upload(key, version string) *upload {
	at := slices.IndexFunc(t.uploads[key], func(u *upload) bool { return u.version == version })
	return t.uploads[key][at]
}

func (t *truth) has(u *upload) bool { return t.rows[u.ids[0]] > 0 }

// owed reports whether an upload still has to reach the table.
func (t *truth) owed(u *upload) bool {
	versions := t.uploads[u.key]
	if u.damaged || u.withdrawn || t.has(u) || u != versions[len(versions)-1] {
		return false
	}
	return t.options.Files.OnOverwrite != options.OverwriteIgnore || !slices.ContainsFunc(versions, t.has)
}

func (t *truth) acknowledged(who string, messages []queue.Message) {
	source, _ := discovery.NewSource(t.source, discovery.Filter{})
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range messages {
		message, err := discovery.DecodeMessage(m.Body)
		if err != nil {
			message.Files, _ = notification.Files(context.Background(), source, m.Body, nil)
		}
		for _, f := range message.Files {
			if u := t.upload(f.Key, f.Version); t.owed(u) {
				t.failf("%s acknowledged %s, which is not in the table", who, u.ids[0])
			}
		}
	}
}

// outstanding names the uploads that still have to reach the table.
func (t *truth) outstanding() (ids []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, versions := range t.uploads {
		if u := versions[len(versions)-1]; t.owed(u) {
			ids = append(ids, u.ids[0])
		}
	}
	return ids
}

// checkHead compares the truth with what a new process makes of the table and its ledger.
func (t *truth) checkHead() error {
	ctx := context.Background()
	head, err := openTable(t.data, t.state).Head(ctx)
	if err != nil {
		return err
	}
	var files []string
	var rows int64
	for a, err := range head.Files(ctx) {
		if err != nil {
			return err
		}
		files, rows = append(files, a.Path), rows+int64(len(t.live[a.Path]))
	}
	slices.Sort(files)
	if want := slices.Sorted(maps.Keys(t.live)); head.Version != t.version || !slices.Equal(files, want) {
		return fmt.Errorf("the head is version %d with %q, but the history has version %d with %q", head.Version, files, t.version, want)
	}
	ledger := map[string]string{}
	for e, err := range head.Scan(ctx, "", "") {
		if err != nil {
			return err
		}
		ledger[e.URL] = e.LoadedVersion
	}
	for key, versions := range t.uploads {
		var newest string
		for _, u := range versions {
			if t.has(u) {
				newest = u.version
			}
		}
		if got := ledger[t.source.URL(key)]; got != newest {
			return fmt.Errorf("the ledger has version %q of %s, and the table has %q", got, key, newest)
		}
	}
	if head.Manifest.Totals.Rows != rows {
		return fmt.Errorf("the ledger's total is %d rows, and the table has %d", head.Manifest.Totals.Rows, rows)
	}
	return nil
}
