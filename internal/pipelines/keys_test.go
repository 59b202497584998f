package pipelines

import (
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
)

const keyedEntry = "pipelines:\n  a:\n    source: in\n    path-pattern: '{schema}/{table}/**'\n    table: lake/{schema}_{table}\n    cdc: dms\n    keys: "

func optionsOf(t *testing.T, e *Entry, key string) options.Options {
	t.Helper()
	route, _ := e.Route(key)
	table, err := e.TableOf(route)
	if err != nil {
		t.Fatal(err)
	}
	return table.Options
}

func TestEachRoutedTableHasOnlyItsOwnKeys(t *testing.T) {
	text := keyedEntry + "\n      shop/orders: id\n      shop/lines: &pair [order_id, '${LINE}']\n      shop/notes: *pair\n      shop/a=b,c: x, y\n"
	e := parse(t, "p.yaml", text, nil, "LINE=line").Entries[0]
	again, err := options.Parse(e.Options.Stored())
	if err != nil {
		t.Fatal(err)
	}
	for table, want := range map[string]string{"orders": "id", "lines": "order_id,line", "notes": "order_id,line", "a=b,c": "x,y"} {
		o := optionsOf(t, e, "shop/"+table+"/LOAD1.csv")
		same(t, o.Stored()["keys"], want)
		same(t, o.CheckKeyed(), nil)
		same(t, strings.Join(again.Keyed.Of("shop/"+table).Keys, ","), want)
	}
	err = optionsOf(t, e, "shop/order/LOAD1.csv").CheckKeyed()
	if err == nil || !strings.Contains(err.Error(), "keys has no entry for the table shop/order (the nearest is shop/orders)") {
		t.Errorf("a table that the map lacks: %v", err)
	}
}

func TestAPlainListOfKeysIsForEveryTable(t *testing.T) {
	e := parse(t, "p.yaml", keyedEntry+"[region, id]", nil).Entries[0]
	same(t, optionsOf(t, e, "shop/any/LOAD1.csv").Stored()["keys"], "region,id")
}

func TestAMistakeInAMapOfKeys(t *testing.T) {
	for text, want := range map[string]string{
		keyedEntry + "{shop/orders: []}":                                    `line 7: keys: "shop/orders=" will not do`,
		keyedEntry + "{shop/orders: }":                                      `must be a table, '=' and its keys`,
		keyedEntry + "{shop/orders: [[id]]}":                                "line 7: keys takes one plain value",
		keyedEntry + "&self {shop/orders: *self}":                           "line 7: keys takes one plain value",
		keyedEntry + "{shop/orders: &self [*self]}":                         "line 7: keys takes one plain value",
		keyedEntry + "id,shop/lines=line":                                   "give either one list of columns for every table, or a list for each",
		keyedEntry + "{a/b: id, a/b: code}":                                 "the table a/b is given twice",
		"pipelines:\n  a:\n    source: in\n    table: t\n    keys: {t: id}": "line 4: table: --keys names the keys of several tables, and this is one",
	} {
		if _, err := Parse([]byte(text), Input{Path: "p.yaml"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}
