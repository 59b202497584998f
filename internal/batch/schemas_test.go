package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/schema"
)

// alter is another engine's commit, which renames a column or, with no new name, drops it.
func (r *rig) alter(column, newName string) {
	t := r.schema()
	if r.table.Mapping.On {
		// As in a real table, the ids that have been used stay used.
		r.table.Mapping.LastID = int(100 * (r.table.Version + 1))
	}
	path := strings.Split(column, ".")
	parent := &t
	for _, step := range path[:len(path)-1] {
		parent = parent.Child(step)
	}
	if i := parent.Index(path[len(path)-1]); newName == "" {
		parent.Fields = slices.Delete(parent.Fields, i, i+1)
	} else {
		parent.Fields[i].Name = newName
	}
	if i := slices.Index(r.table.PartitionBy, column); i >= 0 {
		r.table.PartitionBy[i] = newName
	}
	r.table.Schema, r.table.Version = t.JSON(), r.table.Version+1
}

var nullMember = regexp.MustCompile(`,"\w+":null|"\w+":null,`)

// values are the table's rows without their nulls.
func (r *rig) values() string { return nullMember.ReplaceAllString(lines(r.rows()...), "") }

func newMappedRig(t tester, flags ...string) *rig {
	r := newRig(t, append(flags, "infer-column-types=true")...)
	r.table.Mapping.On = true
	return r
}

func TestADroppedColumnStaysDroppedUntilAFileHasIt(t *testing.T) {
	for column, without := range map[string]string{
		"b":           "a BIGINT, s STRUCT<x: BIGINT, y: BIGINT>, l ARRAY<STRUCT<x: BIGINT, y: BIGINT>>",
		"s":           "a BIGINT, b BIGINT, l ARRAY<STRUCT<x: BIGINT, y: BIGINT>>",
		"s.y":         "a BIGINT, b BIGINT, s STRUCT<x: BIGINT>, l ARRAY<STRUCT<x: BIGINT, y: BIGINT>>",
		"l.element.y": "a BIGINT, b BIGINT, s STRUCT<x: BIGINT, y: BIGINT>, l ARRAY<STRUCT<x: BIGINT>>",
	} {
		for _, r := range []*rig{newRig(t, "infer-column-types=true"), newMappedRig(t)} {
			const whole = `{"a":1,"b":2,"s":{"x":3,"y":4},"l":[{"x":5,"y":6}]}`
			r.load(r.put("1.json", whole))
			r.alter(column, "")
			for i := range 2 {
				r.load(r.put(fmt.Sprint("lacks", i, ".json"), `{"a":7}`))
				same(t, "the schema without "+column, r.schema().DDL(), without+", _rescued_data STRING")
			}
			history := r.history()
			same(t, "versions", len(history), 2)
			same(t, "the change", fmt.Sprint(history[1].Changes[0].Kind, " ", history[1].Changes[0].Column), "dropped "+column)
			same(t, "warnings", strings.Count(r.log.String(), column+" has been dropped"), 1)

			back := r.load(r.put("2.json", whole))
			same(t, "new columns", fmt.Sprint(back.NewColumns), "["+column+"]")
			same(t, "rescued rows", back.Files[0].RescuedRows, 0)
		}
	}
}

func TestAFieldUnderARenamedColumnsOldNameIsANewField(t *testing.T) {
	r := newMappedRig(t)
	r.load(r.put("1.json", `{"a":1,"s":{"x":2}}`))
	r.alter("a", "b")
	r.alter("s.x", "y")
	r.load(r.put("2.json", `{"b":3,"s":{"y":4}}`))
	same(t, "schema", r.schema().DDL(), "b BIGINT, s STRUCT<y: BIGINT>, _rescued_data STRING")
	r.load(r.put("3.json", `{"a":"five","s":{"x":6}}`))
	same(t, "rows", r.values(), lines(`{"b":1,"s":{"y":2}}`, `{"b":3,"s":{"y":4}}`, `{"s":{"x":6},"a":"five"}`))
}

func TestRenameReadsTheOldNameIntoARenamedColumn(t *testing.T) {
	r := newMappedRig(t)
	r.load(r.put("1.json", `{"a":1}`))
	r.alter("a", "b")
	r.config.Options = newMappedRig(t, "rename=a=b").config.Options
	r.load(r.put("2.json", `{"a":2}`))
	same(t, "rows", r.values(), lines(`{"b":1}`, `{"b":2}`))
}

func TestAColumnThatIsStoredAndNotYetCommittedIsNotTakenForDropped(t *testing.T) {
	r := newMappedRig(t, "stop-on-new-columns=true")
	r.load(r.put("1.json", `{"a":1,"b":2}`))
	r.alter("b", "")
	again := r.put("2.json", `{"a":3,"b":4}`)
	_, err := r.try(again)
	if _, stopped := errors.AsType[*NewColumnsError](err); !stopped {
		t.Fatalf("the load ended with %v", err)
	}
	r.alter("a", "c")
	r.config.Options.Schema.ExcludeColumns = []string{"a"}
	r.load(again)
	same(t, "rows", r.values(), lines(`{"c":1}`, `{"b":4}`))
}

func TestABatchOnAnOlderHeadDoesNotStoreWhatWasDroppedSince(t *testing.T) {
	r := newMappedRig(t)
	r.load(r.put("1.json", `{"a":1,"s":{"x":2,"y":3}}`))
	older := r.table
	r.alter("s", "")
	newer, narrower := r.table, r.put("2.json", `{"s":{"x":4}}`)
	// Neither batch commits: the first stores s again, and the second, which still sees s.y, stores b.
	r.load(narrower)
	r.table = older
	r.load(r.put("3.json", `{"b":5}`))
	r.table = newer
	r.load(narrower)
	same(t, "schema", r.schema().DDL(), "a BIGINT, _rescued_data STRING, s STRUCT<x: BIGINT>, b BIGINT")
}

func TestAStructThatAnOlderBatchBringsBackHasOnlyItsFilesFields(t *testing.T) {
	r := newMappedRig(t)
	r.load(r.put("1.json", `{"a":1,"s":{"x":2,"y":3}}`))
	r.alter("s", "")
	// A retype overtakes the next batch, and stores a version that still has s.
	store := schema.NewStore(r.config.Schemas)
	retyped, _, err := store.Latest(t.Context())
	retyped.Number, retyped.TableVersion = retyped.Number+1, r.table.Version+1
	if err := errors.Join(err, store.Create(t.Context(), retyped)); err != nil {
		t.Fatal(err)
	}
	overtaken, narrower := r.table, r.put("2.json", `{"s":{"x":4}}`)
	r.load(narrower)
	r.table, r.table.Version = overtaken, retyped.TableVersion
	r.load(narrower)
	same(t, "schema", r.schema().DDL(), "a BIGINT, _rescued_data STRING, s STRUCT<x: BIGINT>")
}

func TestADroppedFolderColumnComesBackWithItsFolder(t *testing.T) {
	r := newMappedRig(t)
	r.load(r.put("day=1/1.json", `{"a":1}`))
	r.alter("day", "")
	r.load(r.put("2.json", `{"a":2}`))
	same(t, "schema", r.schema().DDL(), "a BIGINT, _rescued_data STRING")
	r.load(r.put("day=3/3.json", `{"a":3}`))
	same(t, "rows", r.values(), lines(`{"a":1}`, `{"a":2}`, `{"a":3,"day":3}`))
}

func TestARenamedPartitionColumnDoesNotStopTheLoad(t *testing.T) {
	r := newMappedRig(t, "partition-by=day")
	r.load(r.put("1.json", `{"a":1,"day":1}`))
	r.alter("day", "date")
	r.load(r.put("2.json", `{"a":2,"date":2}`))
	same(t, "rows", r.values(), lines(`{"a":1,"date":1}`, `{"a":2,"date":2}`))
	same(t, "warned", strings.Contains(r.log.String(), "--partition-by day has no effect"), true)
}

func TestAStoreThatAlwaysSaysExistsIsAnError(t *testing.T) {
	r := newRig(t)
	r.load(r.put("1.json", `{"a":1,"b":2}`))
	r.config.Schemas = stores.Intercept(r.config.Schemas, func(_ context.Context, request stores.Request, do func() error) error {
		if request.Op == stores.OpCreate {
			return fs.ErrExist
		}
		return do()
	})
	_, loadErr := r.try(r.put("2.json", `{"c":3}`))
	r.alter("b", "")
	loader, err := New(r.config)
	r.check(err)
	_, recordErr := loader.Record(t.Context(), r.table)
	for _, err := range []error{loadErr, recordErr} {
		if err == nil || !strings.Contains(err.Error(), "policy of the bucket") {
			t.Errorf("got %v", err)
		}
	}
}

func TestABatchThatShowsNoColumnLeavesInferenceToTheNext(t *testing.T) {
	r := newRig(t, "schema-evolution-mode=rescue", "schema-hints=a INT")
	r.load(r.put("day=1/empty.json", ""))
	r.load(r.put("day=2/1.json", `{"a":1,"b":"x"}`))
	same(t, "rows", r.values(), `{"a":1,"day":"2","b":"x"}`)
}
