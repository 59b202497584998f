package expr

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/rows/column"
)

func readLines(t testing.TB, path string) []string {
	return slices.DeleteFunc(strings.Split(string(must[[]byte](t)(os.ReadFile(path))), "\n"), func(line string) bool {
		return line == "" || line[0] == '#'
	})
}

// edgeRows is a table in which every column has each of its edge values, in a seeded order.
func edgeRows(t testing.TB, r *rand.Rand) *column.Batch {
	const rows = 60
	var samples []sample
	for _, line := range readLines(t, "testdata/edges.columns") {
		s := parseSample(t, line)
		if len(s.values) > rows {
			t.Fatalf("%s has more than %d values", s.field.Name, rows)
		}
		s.values = slices.Repeat(s.values, rows)[:rows]
		r.Shuffle(rows, func(i, j int) { s.values[i], s.values[j] = s.values[j], s.values[i] })
		samples = append(samples, s)
	}
	return batchOf(t, samples)
}

// generator makes expressions over edgeRows from testdata/templates.txt.
type generator struct {
	*rand.Rand
	forms map[string][]string
	// families are those that stand for values, in the file's order.
	families []string
}

var (
	hole = regexp.MustCompile(`\{([a-z][a-z_0-9]+)\}`)
	// oneOfEachType also has a literal of each kind that Spark treats apart.
	oneOfEachType = strings.Fields("bo i8 i16 i32 i64 f32 f64 money d38 wide dt ts wall bin snum stime ints words attrs rec NULL 3 2.5")
)

func newGenerator(t testing.TB, r *rand.Rand) *generator {
	g := &generator{Rand: r, forms: map[string][]string{}}
	for _, line := range readLines(t, "testdata/templates.txt") {
		family, forms, _ := strings.Cut(line, ": ")
		if g.forms[family] = append(g.forms[family], strings.Split(forms, " ; ")...); g.forms["compare"] == nil && !slices.Contains(g.families, family) {
			g.families = append(g.families, family)
		}
	}
	return g
}

func (g *generator) pick(choices []string) string { return choices[g.IntN(len(choices))] }

// value makes a member of a family, with up to so many levels of operations.
func (g *generator) value(family string, depth int) string {
	for {
		form := g.pick(g.forms[family])
		if !hole.MatchString(form) && (depth == 0 || g.IntN(3) == 0) {
			return form
		} else if hole.MatchString(form) && depth > 0 {
			return "(" + g.fill(form, depth-1, -1, "") + ")"
		}
	}
}

// fill fills a form's holes, and puts a given text in the one with some index.
func (g *generator) fill(form string, depth, index int, text string) string {
	i := -1
	return hole.ReplaceAllStringFunc(form, func(h string) string {
		if i++; i == index {
			return text
		}
		return g.value(h[1:len(h)-1], depth)
	})
}

// everyForm has each form over plain columns and literals, and with other types in each of its holes, of which it takes a share.
func (g *generator) everyForm(share float64) (texts []string) {
	for _, family := range g.families {
		for _, form := range g.forms[family] {
			holes := hole.FindAllStringSubmatch(form, -1)
			for range 1 + 4*len(holes) {
				texts = append(texts, g.fill(form, 0, -1, ""))
			}
			for i, h := range holes {
				for _, other := range oneOfEachType {
					if slices.Contains(g.families, h[1]) && g.Float64() < share {
						texts = append(texts, g.fill(form, 0, i, other))
					}
				}
			}
		}
	}
	return texts
}

// typePairs has a share of all the operations on two types, and of all casts.
func (g *generator) typePairs(share float64) (texts []string) {
	for _, a := range oneOfEachType {
		for _, b := range oneOfEachType {
			for _, form := range []string{"%s + %s", "%s - %s", "%s * %s", "%s / %s", "%s %% %s", "%s div %s", "%s = %s", "%s < %s", "%s IN (%s)", "%s OR %s", "coalesce(%s, %s)", "least(%s, %s)", "%s || %s"} {
				texts = append(texts, fmt.Sprintf(form, a, b))
			}
		}
	}
	texts = slices.DeleteFunc(texts, func(string) bool { return g.Float64() >= share })
	for _, from := range append(strings.Fields("s d18 tiny counts grid items mixed"), oneOfEachType...) {
		for _, to := range slices.Concat(g.forms["type"], g.forms["number_type"]) {
			texts = append(texts, fmt.Sprintf("%s(%s AS %s)", g.pick([]string{"CAST", "CAST", "TRY_CAST"}), from, to))
		}
	}
	return texts
}

func (g *generator) regex(depth int) string {
	var text string
	for range 1 + g.IntN(3) {
		piece := g.pick(g.forms["regex_piece"])
		if depth > 0 && g.IntN(3) == 0 {
			piece = g.pick([]string{"(", "(", "(?:", "(?i:"}) + g.regex(depth-1) + ")"
		}
		if text += piece; g.IntN(3) == 0 && !strings.HasPrefix(piece, "(?") {
			text += g.pick(g.forms["regex_repeat"])
		}
	}
	if g.IntN(5) == 0 {
		return text + "|" + g.regex(depth-1)
	}
	return text
}

func (g *generator) regexCall() string {
	form := g.pick([]string{"line RLIKE r'%s'", "regexp_replace(line, r'%s', '<$0>')", "regexp_replace(line, r'(%s)', '<$1>')", "regexp_extract(line, r'%s')", "split(line, r'%s')"})
	return fmt.Sprintf(form, g.regex(2)+g.pick([]string{"", "", "", "$"}))
}

// patternCall formats a time by a random pattern, and may read that back by the same pattern, or by one that differs in a piece.
func (g *generator) patternCall() string {
	var pieces []string
	for range 1 + g.IntN(5) {
		piece := g.pick(g.forms["pattern_piece"]) + g.pick([]string{"", "-", " ", ":"})
		if g.IntN(10) == 0 {
			piece = "[" + piece + "]"
		}
		pieces = append(pieces, piece)
	}
	formatted := fmt.Sprintf(`date_format(%s, "%s`, g.pick([]string{"ts", "ts", "dt"}), strings.Join(pieces, ""))
	switch g.IntN(4) {
	case 0:
		return formatted + g.pick(g.forms["format_piece"]) + `")`
	case 1:
		i := g.IntN(len(pieces))
		pieces[i] = g.pick(g.forms["pattern_piece"]) + pieces[i][len(strings.TrimRight(pieces[i], "- :")):]
	}
	return fmt.Sprintf(`to_timestamp(%s"), "%s")`, formatted, strings.Join(pieces, ""))
}

// expressions makes about ten thousand for a scale of 1, each once.
func (g *generator) expressions(scale float64) []string {
	texts := slices.Concat(g.everyForm(0.3*scale), g.typePairs(0.25*scale))
	for _, path := range g.forms["path"] {
		texts = append(texts, "get_json_object(sjson, "+path+")")
	}
	for range int(700 * scale) {
		texts = append(texts, g.regexCall(), g.patternCall())
		for depth := 2; depth <= 4; depth++ {
			texts = append(texts, g.value(g.pick([]string{"bool", "int", "num", "num", "text", "text", "time", "any"}), depth))
		}
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	g.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	return texts
}
