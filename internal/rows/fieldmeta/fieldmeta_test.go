package fieldmeta

import (
	"slices"
	"testing"

	"github.com/silt/silt/schema"
)

func TestNewIDsLeaveAnotherEnginesAlone(t *testing.T) {
	const foreign = `{"type":"struct","fields":[` +
		`{"name":"id","type":"decimal(20,2)","nullable":false,"metadata":{"delta.columnMapping.id":7,"delta.columnMapping.physicalName":"col-x","x":{"big":12345678901234567890}}},` +
		`{"name":"v","type":"variant","nullable":true,"metadata":{}},` +
		`{"name":"vs","type":{"type":"array","elementType":"variant","containsNull":true},"nullable":true,"metadata":{}},` +
		`{"name":"m","type":{"type":"map","keyType":"string","valueType":{"type":"struct","fields":[{"name":"<n>","type":"long","nullable":true,"metadata":{}}]},"valueContainsNull":false},"nullable":true,"metadata":{}}]}`
	parsed, err := schema.ParseJSON(foreign)
	if err != nil {
		t.Fatal(err)
	}

	var ids []int
	names := map[string]bool{}
	mapped := AssignIDs(parsed, 3)
	if again := AssignIDs(parsed, 3); again.JSON() != mapped.JSON() {
		t.Errorf("a second call gave %s", again.JSON())
	}
	eachField(&mapped, func(f *schema.Field) {
		id, _ := ID(*f)
		ids, names[PhysicalName(*f)] = append(ids, id), true
	})
	if !slices.Equal(ids, []int{7, 8, 9, 10, 11}) || len(names) != 5 || !names["col-x"] || names["v"] || parsed.JSON() != foreign {
		t.Errorf("got ids %v and names %v", ids, names)
	}
}

func TestWideningsAreRecordedAsDeltaSpellsThem(t *testing.T) {
	var f schema.Field
	RecordWidening(&f, schema.Of(schema.Short), schema.Of(schema.Integer), "")
	RecordWidening(&f, schema.Of(schema.Integer), schema.DecimalOf(12, 2), "element.value")
	const want = `[{"fromType":"short","toType":"integer"},{"fromType":"integer","toType":"decimal(12,2)","fieldPath":"element.value"}]`
	if got := string(f.Metadata["delta.typeChanges"]); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnAliasIsStoredAsItIsSpelled(t *testing.T) {
	var f schema.Field
	if AddAlias(&f, "R&D"); string(f.Metadata["silt.aliases"]) != `["R&D"]` || !HasAlias(f, "r&d") {
		t.Errorf("got %s", f.Metadata["silt.aliases"])
	}
}
