package behaviour

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

type addedFile struct {
	PartitionValues map[string]*string
	Stats           string
}

// added reads the add actions of the log, which must be strict JSON.
func (l loaded) added(t *testing.T) (added []addedFile) {
	t.Helper()
	commits, _ := filepath.Glob(filepath.Join(l.URL, "_delta_log", "*.json"))
	for _, commit := range commits {
		for line := range strings.Lines(readFile(t, commit)) {
			var action struct{ Add *addedFile }
			if err := json.Unmarshal([]byte(line), &action); err != nil {
				t.Fatal(err)
			}
			if action.Add != nil {
				added = append(added, *action.Add)
			}
		}
	}
	return added
}

func (l loaded) bounds(t *testing.T) (stats struct{ MinValues, MaxValues map[string]json.RawMessage }) {
	t.Helper()
	if err := json.Unmarshal([]byte(l.added(t)[0].Stats), &stats); err != nil {
		t.Fatal(err)
	}
	return stats
}

func TestOddPartitionValues(t *testing.T) {
	l := load(t, files{"a.json": `{"p":"a:b/c%","n":1}{"p":null,"n":2}{"p":"","n":3}`}.folder(t), 0, "--infer-column-types", "--partition-by=p")
	expectRows(t, l.rows(t), `{"n":1,"p":"a:b/c%"}`, `{"n":2}`, `{"_rescued_data":"{\"p\":\"\"}","n":3}`)
	for _, file := range l.added(t) {
		if p, has := file.PartitionValues["p"]; !has || p != nil && *p != "a:b/c%" {
			t.Errorf("partition values %v", file.PartitionValues)
		}
	}
}

func TestFilterBelowAMillisecond(t *testing.T) {
	l := load(t, files{"a.csv": "at\n2026-03-04T05:06:07.000700Z\n"}.folder(t), 0, "--infer-column-types")
	expectRows(t, l.rows(t, oracle.Filter{Column: "at", Op: ">", Value: "2026-03-04T05:06:07.000500Z"}), `{"at":"2026-03-04T05:06:07.000700Z"}`)
}

func TestNoBoundsBesideNaNOrInfinity(t *testing.T) {
	l := load(t, files{"a.json": `{"n":1,"nan":2.0,"inf":Infinity}{"n":2,"nan":NaN}`}.folder(t), 0, "--infer-column-types")
	if stats := l.bounds(t); len(stats.MinValues)+len(stats.MaxValues) > 0 {
		t.Errorf("bounds %s", stats)
	}
	expectRows(t, l.rows(t, oracle.Filter{Column: "nan", Op: "=", Value: 2.0}), `{"inf":"Infinity","n":1,"nan":2.0}`)
}

func TestFilterOnTheLastOfManyColumns(t *testing.T) {
	sevens := regexp.MustCompile(`:\d+`).ReplaceAllString(object(40), ":7")
	l := load(t, files{"a.json": sevens + strings.ReplaceAll(sevens, ":7", ":null")}.folder(t), 0, "--infer-column-types")
	if least := l.bounds(t).MinValues["k0"]; string(least) != "7" {
		t.Errorf("the minimum of 7 and null is %s", least)
	}
	all := l.rows(t)
	expectRows(t, l.rows(t, oracle.Filter{Column: "k39", Op: "=", Value: 7}), all[0])
	expectRows(t, l.rows(t, oracle.Filter{Column: "k39", Op: "<", Value: 7}))
}
