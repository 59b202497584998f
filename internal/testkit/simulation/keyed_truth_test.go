package simulation

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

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
	version         int64
	columns         []column
	live            map[string]liveFile
	// before has the rows as they were after the last commit, and ever each key that has had one.
	before map[string]record
	ever   map[string]bool
}

// liveFile is a data file, with its rows that are not deleted.
type liveFile struct {
	keyedAction
	all, rows []record
}

type keyedAction struct {
	Path            string            `json:"path"`
	PartitionValues map[string]string `json:"partitionValues"`
	DeletionVector  *vector           `json:"deletionVector,omitempty"`
}

type vector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         int    `json:"offset"`
	SizeInBytes    int    `json:"sizeInBytes"`
	Cardinality    uint64 `json:"cardinality"`
}

func (v *vector) key() string {
	if v == nil {
		return ""
	}
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var id []byte
	for group := range slices.Chunk([]byte(v.PathOrInlineDv), 5) {
		var n uint32
		for _, c := range group {
			n = n*85 + uint32(strings.IndexByte(digits, c))
		}
		id = binary.BigEndian.AppendUint32(id, n)
	}
	return "deletion_vector_" + uuid.UUID(id).String() + ".bin"
}

func newKeyedTruth(w *world) *keyedTruth {
	k := &keyedTruth{
		world: w, table: stores.NewMemory("keyed"), ledger: stores.NewMemory("keyed-state"), version: -1,
		uploads: map[string][]record{}, live: map[string]liveFile{}, ever: map[string]bool{},
	}
	k.observer = openTable(k.table, k.ledger)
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
		for _, f := range k.live {
			if r.Key == f.Path || r.Key == f.DeletionVector.key() {
				k.failf("%s deleted %s, which is live", who, r.Key)
			}
		}
	}
	err := do()
	if err == nil && store == k.table && r.Op == stores.OpCreate && r.Key == commitKey(k.version+1) {
		if err := k.committed(); err != nil {
			k.failf("%s committed version %d: %v", who, k.version, err)
		}
	}
	return err
}

func (k *keyedTruth) committed() error {
	k.version++
	body, _ := stores.ReadAll(context.Background(), k.table, commitKey(k.version))
	c, err := parseCommit(body)
	if k.count(c.operation); c.schema != "" {
		k.columns = parseColumns([]byte(c.schema), column{})
	}
	removed := map[string]liveFile{}
	for line := range bytes.Lines(body) {
		var action struct{ Add, Remove *keyedAction }
		_ = json.Unmarshal(line, &action) // parseCommit has read it.
		if r := action.Remove; r != nil {
			if f, live := k.live[r.Path]; !live || f.DeletionVector.key() != r.DeletionVector.key() {
				return fmt.Errorf("it removes %s, which is not live with that deletion vector", r.Path)
			}
			removed[r.Path] = k.live[r.Path]
			delete(k.live, r.Path)
		} else if action.Add != nil && err == nil {
			err = k.add(*action.Add, removed[action.Add.Path])
		}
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
func (k *keyedTruth) add(a keyedAction, was liveFile) error {
	f, deleted := liveFile{keyedAction: a, all: was.all}, roaring64.New()
	if f.all == nil {
		read, err := readDataFile(k.table, a.Path, a.PartitionValues)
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
	t := openTable(k.table, k.ledger)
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
