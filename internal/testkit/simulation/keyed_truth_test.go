package simulation

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

// keyedTruth follows a keyed table's history with readers that are not Silt's. After every commit, its rows
// must be those of a plain map to which the loaded files' changes are applied in the order of their names.
type keyedTruth struct {
	*world
	table, ledger storage.Store
	// sortBytes, if set, is so little that a merge spills, and takes its changes in many slices.
	sortBytes int64
	observer  *table.Table

	mu sync.Mutex
	// uploads are by key. loaded has the keys of the files that the ledger has as loaded, and refused those of the others in it.
	uploads         map[string][]record
	loaded, refused []string
	history         history
	version         int64
	columns         []column
	live            map[string]liveFile
	// before has the rows as they were after the last commit, and ever each key that has had one.
	before map[string]record
	ever   map[string]bool
}

// liveFile is a data file, with its rows that are not deleted.
type liveFile struct {
	fileAction
	all, rows []record
}

func newKeyedTruth(w *world, isIceberg bool) *keyedTruth {
	k := &keyedTruth{
		world: w, table: stores.NewMemory("keyed"), ledger: stores.NewMemory("keyed-state"), version: -1,
		uploads: map[string][]record{}, live: map[string]liveFile{}, ever: map[string]bool{},
	}
	if k.history = (&deltaHistory{store: k.table}); isIceberg {
		w.useIceberg(k.table)
		k.history = w.iceberg
	}
	w.watchTable = func(who string, r stores.Request, do func() error) error { return k.watch(who, k.table, r, do) }
	k.observer = w.observe(k.table, k.ledger)
	return k
}

func (k *keyedTruth) upload(key string, changes []record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.uploads[key] = changes
	_ = stores.Put(k.ctx, k.source, key, encodeChanges(k.options.Format.Name, changes))
	k.note(fmt.Sprint("upload ", key, changes), nil)
}

func (k *keyedTruth) isWhole() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.loaded)+len(k.refused) == len(k.uploads)
}

// watch carries out a request, and checks what it does.
func (k *keyedTruth) watch(who string, store storage.Store, r stores.Request, do func() error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if store == k.table && r.Op == stores.OpDelete {
		if content, _ := stores.ReadAll(context.Background(), store, r.Key); bytes.Contains(content, []byte("S2sTwO")) {
			k.count("spill")
		}
		if k.iceberg != nil && k.iceberg.needs(r.Key) {
			k.failf("%s deleted %s, which a version of the table has", who, r.Key)
		}
		for _, f := range k.live {
			if r.Key == f.Path || r.Key == f.DeletionVector.key() {
				k.failf("%s deleted %s, which is live", who, r.Key)
			}
		}
	}
	err := do()
	if err == nil && store == k.table && r.Op == stores.OpCreate && r.Key == k.history.nextKey() {
		if err := k.committed(); err != nil {
			k.failf("%s committed version %d: %v", who, k.version, err)
		}
	}
	return err
}

func (k *keyedTruth) committed() error {
	c, err := k.history.next()
	k.version = c.version
	k.countCommit(c)
	removed := map[string]liveFile{}
	for _, r := range c.remove {
		if f, live := k.live[r.Path]; !live || f.id() != r.id() {
			return fmt.Errorf("it removes %s, which is not live with that deletion vector", r.Path)
		}
		removed[r.Path] = k.live[r.Path]
		delete(k.live, r.Path)
	}
	if c.columns != nil {
		// In Iceberg, a file that a retype has missed reads as null from then on.
		for k.columns = c.columns; k.iceberg != nil && len(k.live) > 0; {
			key := slices.Min(slices.Collect(maps.Keys(k.live)))
			c.add = append(c.add, k.live[key].fileAction)
			delete(k.live, key)
		}
	}
	for i := 0; err == nil && i < len(c.add); i++ {
		err = k.add(c.add[i], removed[c.add[i].Path])
	}
	if err == nil && slices.Contains([]string{"MERGE", "REPLAY", "STREAMING UPDATE"}, c.operation) {
		err = k.readLedger(k.observer)
	}
	if err != nil {
		return err
	}
	return k.compare()
}

// add takes the file as it was, if the commit only gives it another deletion vector.
func (k *keyedTruth) add(a fileAction, was liveFile) error {
	f, deleted := liveFile{fileAction: a, all: was.all}, roaring64.New()
	if f.all == nil {
		read, err := readDataFile(k.table, a, k.fieldNames())
		if err != nil {
			return err
		}
		f.all = read.rows
	}
	if v := a.DeletionVector; v != nil {
		if k.count("file marked"); was.DeletionVector != nil {
			k.count("file marked again")
		}
		content, err := stores.ReadAll(context.Background(), k.table, v.key())
		if err != nil {
			return err
		}
		const lengthAndMagic = 8
		if err := deleted.UnmarshalBinary(content[v.Offset+lengthAndMagic:]); err != nil || deleted.GetCardinality() != v.Cardinality {
			return fmt.Errorf("the vector of %s has %v, and should have %d rows: %w", a.Path, deleted, v.Cardinality, err)
		}
	}
	for position, row := range f.all {
		if !deleted.ContainsInt(position) {
			f.rows = append(f.rows, row)
		}
	}
	k.live[a.Path] = f
	return nil
}

// fieldNames is nil for Delta, whose files have the names.
func (k *keyedTruth) fieldNames() func(id int) string {
	if k.iceberg == nil {
		return nil
	}
	return func(id int) string {
		if at := slices.IndexFunc(k.columns, func(c column) bool { return c.id == id }); at >= 0 {
			return k.columns[at].path
		}
		return ""
	}
}

// readLedger also holds the ledger to failing just the files that have a record with no key.
func (k *keyedTruth) readLedger(t *table.Table) error {
	head, err := t.Head(context.Background())
	if err != nil {
		return err
	}
	k.loaded, k.refused = nil, nil
	for e, err := range head.Scan(context.Background(), "", "") {
		if err != nil {
			return err
		}
		key := strings.TrimPrefix(e.URL, k.source.URL(""))
		keyless := slices.ContainsFunc(k.uploads[key], func(c record) bool { return c["id"] == "" })
		switch {
		case keyless != (e.LoadedVersion == ""):
			return fmt.Errorf("%s is %s (%s)", key, e.State, e.Reason)
		case keyless:
			k.refused = append(k.refused, key)
			k.count("file with no key")
		default:
			k.loaded = append(k.loaded, key)
		}
	}
	rows := 0
	for _, f := range k.live {
		rows += len(f.rows)
	}
	if c := head.Manifest.Keyed.Changed; c.Inserted-c.Deleted != int64(rows) {
		return fmt.Errorf("the table has %d rows, and the manifest counts %+v", rows, c)
	}
	return nil
}

func (k *keyedTruth) keyOf(r record) (key string) {
	for _, name := range k.options.Keyed.Keys {
		key += r[name] + "/"
	}
	return key
}

// model is the table that the loaded files make.
func (k *keyedTruth) model() map[string]record {
	latest := map[string]record{}
	for _, file := range k.loaded {
		for _, c := range k.uploads[file] {
			c, earlier := maps.Clone(c), latest[k.keyOf(c)]
			c["_source_file"] = k.source.URL(file)
			seq, _ := strconv.Atoi(c["seq"])
			earlierSeq, _ := strconv.Atoi(earlier["seq"])
			switch {
			case seq == earlierSeq && c["_source_file"] == earlier["_source_file"]:
				k.count("tie within a file")
			case seq == earlierSeq:
				k.count("tie between files")
			case seq < earlierSeq && earlier["op"] == "D" && c["op"] != "D":
				k.count("change that a delete kept out")
			}
			if seq >= earlierSeq {
				latest[k.keyOf(c)] = c
			}
		}
	}
	maps.DeleteFunc(latest, func(_ string, c record) bool { return c["op"] == "D" })
	return latest
}

func (k *keyedTruth) compare() error {
	rows := map[string]record{}
	for _, f := range k.live {
		for _, row := range f.rows {
			key := k.keyOf(row)
			if rows[key] != nil {
				return fmt.Errorf("the key %s has two rows: %v and %v", key, rows[key], row)
			}
			delete(row, "_ingested_at")
			if rows[key] = row; k.before[key] == nil && k.ever[key] {
				k.count("row that came back")
			} else if k.before[key] != nil && k.before[key]["shop"] != row["shop"] && len(f.PartitionValues) > 0 {
				k.count("row that changed partition")
			}
			k.ever[key] = true
		}
	}
	k.before = rows
	want := k.model()
	for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(rows)))) {
		if !maps.Equal(rows[key], want[key]) {
			return fmt.Errorf("the key %s has the row %v, and the files %q give %v", key, rows[key], k.loaded, want[key])
		}
	}
	return nil
}

// checkAfresh compares the history with what a new process makes of the table and its state.
func (k *keyedTruth) checkAfresh() {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.observe(k.table, k.ledger)
	head, err := t.Head(k.ctx)
	if err == nil {
		err = k.readLedger(t)
	}
	if err == nil {
		err = k.compare()
	}
	if err != nil {
		k.failf("%v", err)
		return
	}
	var files []string
	for f, err := range head.Files(k.ctx) {
		if files = append(files, f.Key); err != nil || f.MarksKey != k.live[f.Key].DeletionVector.key() {
			k.failf("%s has the deletion vector %q (%v)", f.Key, f.MarksKey, err)
		}
	}
	if slices.Sort(files); !slices.Equal(files, slices.Sorted(maps.Keys(k.live))) {
		k.failf("the head has the files %q, and the history others", files)
	}
}
