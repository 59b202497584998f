package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func schemaOf(fields ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
}

func fieldOf(name, dataType, metadata string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"nullable":true,"metadata":{%s}}`, name, dataType, metadata)
}

var plain = schemaOf(fieldOf("n", `"long"`, ""))

func withFeatures(names ...string) Protocol {
	return Protocol{Reader: 1, Writer: 7, WriterFeatures: names}
}

// foreign returns a table whose first commit another engine wrote.
func foreign(t *testing.T, p Protocol, schema string, properties map[string]string, more ...action) storage.Store {
	store := stores.NewMemory("table")
	var commit []byte
	for _, a := range append(more, action{Protocol: &p}, action{Metadata: &Metadata{ID: "id", SchemaString: schema, Configuration: properties}}) {
		commit = append(append(commit, must(json.Marshal(a))...), '\n')
	}
	if err := store.Create(t.Context(), commitKey(0), commit); err != nil {
		t.Fatal(err)
	}
	return store
}

func snapshotOf(t *testing.T, store storage.Store) *Snapshot {
	return must(NewLog(store).Snapshot(t.Context()))
}

func tryCommit(t *testing.T, store storage.Store, tx Transaction) error {
	s, err := NewLog(store).Snapshot(t.Context())
	if err != nil {
		return err
	}
	c, err := s.Prepare(t.Context(), tx)
	if err != nil {
		return err
	}
	return c.Write(t.Context())
}

func committed(t *testing.T, store storage.Store, tx Transaction) *Snapshot {
	t.Helper()
	if err := tryCommit(t, store, tx); err != nil {
		t.Fatal(err)
	}
	return snapshotOf(t, store)
}

func filesOf(t *testing.T, s *Snapshot) (files []Add) {
	for a, err := range s.Files(t.Context()) {
		files = append(files, must(a, err))
	}
	return files
}

func TestFeaturesAreHonouredOrRefusedByName(t *testing.T) {
	type properties = map[string]string
	nested := func(metadata string) string {
		return schemaOf(fieldOf("a", `{"type":"array","containsNull":true,"elementType":`+schemaOf(fieldOf("b", `"long"`, metadata))+`}`, ""))
	}
	notNull := strings.Replace(plain, "true", "false", 1)
	appending := func(nulls int) Transaction {
		return Transaction{Add: []Add{{Path: "f", Stats: fmt.Sprintf(`{"numRecords":1,"nullCount":{"n":%d}}`, nulls)}}}
	}
	appends, deletes, compacts := appending(0), Transaction{Remove: []Add{{Path: "f"}}}, Transaction{Remove: []Add{{Path: "f"}}, Rearrange: true}
	legacy := Protocol{Reader: 2, Writer: 6}
	for i, c := range []struct {
		protocol   Protocol
		schema     string
		properties properties
		tx         Transaction
		refusal    string
	}{
		{legacy, plain, nil, appends, ""},
		{Protocol{Reader: 1, Writer: 8}, plain, nil, appends, "writer version 8"},
		{Protocol{3, 7, []string{"catalogManaged"}, []string{"catalogManaged"}}, plain, nil, appends, "catalogManaged"},
		{withFeatures("checkpointProtection"), plain, nil, appends, "checkpointProtection"},
		{withFeatures("clustering", "domainMetadata", "icebergCompatV2"), plain, nil, appends, ""},
		{withFeatures("icebergCompatV2"), plain, properties{"delta.enableIcebergCompatV2": "true"}, appends, "icebergCompatV2"},
		{legacy, nested(`"delta.invariants":"x"`), nil, appends, ""},
		{legacy, nested(`"delta.generationExpression":"1"`), nil, appends, ""},
		{legacy, nested(`"delta.identity.start":1`), nil, appends, "identityColumns"},
		{legacy, nested(`"__CHAR_VARCHAR_TYPE_STRING":"varchar(3)"`), nil, appends, "VARCHAR"},
		{legacy, plain, properties{"delta.constraints.positive": "n > 0"}, appends, ""},
		{legacy, notNull, nil, appends, ""},
		{legacy, notNull, nil, appending(1), "n is NOT NULL"},
		{legacy, plain, properties{"delta.appendOnly": "true"}, compacts, ""},
		{legacy, plain, properties{"delta.appendOnly": "true"}, deletes, "appendOnly"},
		{legacy, plain, properties{changeFeed: "true"}, appends, ""},
		{legacy, plain, properties{changeFeed: "true"}, compacts, ""},
		{legacy, plain, properties{changeFeed: "true"}, deletes, "changeDataFeed"},
		{legacy, plain, properties{changeFeed: "true"}, Transaction{Schema: schemaOf(fieldOf("_change_type", `"string"`, ""))}, "_change_type"},
		{withFeatures("rowTracking"), plain, properties{"delta.enableRowTracking": "true"}, compacts, "rowTracking"},
	} {
		err := tryCommit(t, foreign(t, c.protocol, c.schema, c.properties), c.tx)
		if (err == nil) != (c.refusal == "") || err != nil && !(refusal.Is(err) && strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("case %d: err = %v, want a refusal naming %q", i, err, c.refusal)
		}
	}
}

func TestRowIDsAndCommitTimesOnlyRise(t *testing.T) {
	future := time.Now().Add(time.Hour).UnixMilli()
	store := foreign(t, withFeatures("rowTracking", "domainMetadata", "inCommitTimestamp"), plain, map[string]string{"delta.enableInCommitTimestamps": "true"},
		action{CommitInfo: &commitInfo{future}}, action{Domain: &domain{Domain: "delta.rowTracking", Configuration: `{"rowIdHighWaterMark":9}`}})
	rows := func(path string) Add { return Add{Path: path, Stats: `{"numRecords":5}`} }
	if err := committed(t, store, Transaction{Add: []Add{rows("a"), rows("b")}}).WriteCheckpoint(t.Context()); err != nil {
		t.Fatal(err)
	}
	s := committed(t, store, Transaction{Add: []Add{rows("c")}})
	var got []int64
	for _, a := range filesOf(t, s) {
		got = append(got, *a.BaseRowID, *a.DefaultRowCommitVersion)
	}
	if want := []int64{10, 1, 15, 1, 20, 2}; !reflect.DeepEqual(got, want) {
		t.Errorf("row ids and versions %v, want %v", got, want)
	}
	if at := must(s.inCommitTimestamp(t.Context())); at != future+2 {
		t.Errorf("the commit's time is %d, want %d", at, future+2)
	}
}

func TestSchemaUpgradesTheProtocol(t *testing.T) {
	store := stores.NewMemory("table")
	if p := committed(t, store, Transaction{TableID: "id", Schema: plain}).Protocol; !reflect.DeepEqual(p, Protocol{Reader: 1, Writer: 2}) {
		t.Errorf("a new table has %+v", p)
	}
	widened := fieldOf("n", `"timestamp_ntz"`, `"delta.typeChanges":[{"fromType":"date","toType":"timestamp_ntz"}]`)
	s := committed(t, store, Transaction{Schema: schemaOf(widened)})
	want := Protocol{3, 7, []string{"timestampNtz", "typeWidening"}, []string{"appendOnly", "invariants", "timestampNtz", "typeWidening"}}
	if !reflect.DeepEqual(s.Protocol, want) || !s.Metadata.enabled("delta.enableTypeWidening") {
		t.Errorf("after widening: %+v with %v", s.Protocol, s.Metadata.Configuration)
	}
	if s = committed(t, store, Transaction{Schema: schemaOf(widened)}); len(s.tail[2].actions) != 2 {
		t.Errorf("a commit that changes nothing has %d actions besides its txn", len(s.tail[2].actions)-2)
	}
}

func TestMappedColumnsNeedUnusedIDs(t *testing.T) {
	mapped := func(name string, id int) string {
		return fieldOf(name, `"long"`, fmt.Sprintf(`"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":"col-%s"`, id, name))
	}
	store := foreign(t, Protocol{Reader: 2, Writer: 5}, schemaOf(mapped("a", 1)), map[string]string{mappingMode: "name", maxColumnID: "2"})
	for _, bad := range []string{mapped("b", 1), mapped("b", 2), fieldOf("b", `"long"`, "")} {
		if err := tryCommit(t, store, Transaction{Schema: schemaOf(mapped("a", 1), bad)}); !errors.Is(err, table.ErrColumnID) {
			t.Errorf("adding %s: %v", bad, err)
		}
	}
	if got := committed(t, store, Transaction{Schema: schemaOf(mapped("a", 1), mapped("b", 3))}).Metadata.Configuration[maxColumnID]; got != "3" {
		t.Errorf("maxColumnId is %s", got)
	}
}

func TestPathsSurviveTheLog(t *testing.T) {
	store := stores.NewMemory("table")
	for _, key := range []string{"k=a b%3Ac/f.parquet", "k=é+#?/f.parquet", "a:/f.parquet"} {
		if got, err := keyOf(store, PathOf(key)); got != key || strings.ContainsAny(PathOf(key), " #?:") {
			t.Errorf("%q is logged as %q and read as %q, %v", key, PathOf(key), got, err)
		}
	}
	if got, _ := keyOf(store, "mem://table/a%20b"); got != "a b" {
		t.Errorf("an absolute path in the table has the key %q", got)
	}
	if _, err := keyOf(store, "mem://table2/a"); err == nil {
		t.Error("a path outside the table has a key")
	}
}

func TestIntervals(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 7 * day, "interval 0 days": 0, "INTERVAL 1 Week 2 hours": 7*day + 2*time.Hour, "30 days": 30 * day,
		"interval 1 month": forever, "interval -1 day": forever, "7": forever, "interval 99999999999 weeks": forever,
	} {
		if got := (Metadata{Configuration: map[string]string{"delta.deletedFileRetentionDuration": text}}).FileRetention(); got != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
}
