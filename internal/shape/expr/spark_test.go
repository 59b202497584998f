//go:build jvm

package expr

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/internal/shape/expr/syntax"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/schema"
)

// refusals are what Silt says of the expressions that Spark takes and docs/expressions.md says it does not.
var refusals = regexp.MustCompile(strings.Join([]string{
	"must be a constant", "Silt does not support", "a path is \\$", "is not one of y M", "another value each time",
}, "|"))

// mistakes are constants that Silt refuses when it checks, and on which Spark fails for every row that gets that far.
var mistakes = regexp.MustCompile("in the pattern|in the regular expression|in a LIKE pattern|is not a time zone")

// interval also matches a time plus NULL, and a date less a string, in which Spark finds an interval.
var interval = regexp.MustCompile(`no intervals|not (VOID and (DATE|TIMESTAMP\w*)|(DATE|TIMESTAMP\w*) and VOID|DATE and STRING|STRING and DATE);`)

var epochFromText = regexp.MustCompile(`Cannot resolve "timestamp_(seconds|millis|micros)\(.* has the type "STRING"`)

// TestSparkAgreesOnExpressions compares generated expressions, and the cases in testdata, with Spark.
// SILT_EXPR_SEED chooses others, SILT_EXPR_SCALE multiplies their number, and SILT_EXPR_CODEGEN=1 has Spark compile them.
func TestSparkAgreesOnExpressions(t *testing.T) {
	seed := must[uint64](t)(strconv.ParseUint(cmp.Or(os.Getenv("SILT_EXPR_SEED"), "1"), 10, 64))
	scale := must[float64](t)(strconv.ParseFloat(cmp.Or(os.Getenv("SILT_EXPR_SCALE"), "1"), 64))
	r := rand.New(rand.NewPCG(seed, 0))
	texts := newGenerator(t, r).expressions(scale)
	zones := []string{"UTC", "America/Los_Angeles", "America/Sao_Paulo", "Australia/Lord_Howe"}
	var exams []oracle.Exam
	var ours [][]attempt
	add := func(rows *column.Batch, zone *time.Location, texts []string) {
		exam, attempts := prepare(rows, zone, texts)
		exams, ours = append(exams, exam), append(ours, attempts)
	}
	for part := range slices.Chunk(texts, len(texts)/len(zones)+1) {
		add(edgeRows(t, r), must[*time.Location](t)(time.LoadLocation(zones[len(exams)])), part)
	}
	for _, f := range readCaseFiles(t) {
		add(f.rows, f.zone, f.expressions())
	}
	tally := tally{counts: map[string]int{}, covered: map[string]bool{}}
	for i, answers := range oracle.SparkAnswers(t, t.TempDir(), exams) {
		for j, answer := range answers {
			if problem := tally.compare(exams[i], ours[i][j], answer); problem != "" {
				t.Errorf("%s (in %s)\n%s", ours[i][j].text, exams[i].Zone, problem)
			}
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(functionNamed())), slices.Collect(maps.Keys(operators))) {
		if !tally.covered[name] {
			t.Errorf("no result of %s that is not null was compared", name)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(tally.counts)) {
		t.Logf("%7d %s", tally.counts[what], what)
	}
}

// attempt is what Silt makes of an expression.
type attempt struct {
	text    string
	refusal error
	program *Program
	values  []oracle.Datum
	errors  map[int]string
}

func prepare(rows *column.Batch, zone *time.Location, texts []string) (oracle.Exam, []attempt) {
	env := Env{Columns: rows.Root.Field.Type, Zone: zone}
	exam := oracle.Exam{Columns: env.Columns.DDL(), Zone: zone.String(), Rows: data(rows), Compile: os.Getenv("SILT_EXPR_CODEGEN") != ""}
	var attempts []attempt
	for _, text := range texts {
		a, question := attempt{text: text, errors: map[int]string{}}, oracle.Question{Text: text}
		if a.program, a.refusal = compile(text, env); a.refusal == nil {
			e := a.program.NewEvaluator()
			out, failures := evaluate(e, a.program.Type(), rows)
			for _, row := range data(out) {
				a.values = append(a.values, append(row.([]oracle.Datum), nil)[0])
			}
			for _, failure := range failures {
				a.errors[failure.Row] = failure.Class
			}
			for row := range rows.Rows {
				if slices.ContainsFunc(e.steps, func(s step) bool { return s.out.marks[row] == tooLarge }) {
					question.Skip = append(question.Skip, row)
				}
			}
		} else if strings.Contains(text, "pad(") { // Only Spark's verdict is needed, and a row could take gigabytes.
			for row := range rows.Rows {
				question.Skip = append(question.Skip, row)
			}
		}
		exam.Questions, attempts = append(exam.Questions, question), append(attempts, a)
	}
	return exam, attempts
}

// data reads a batch's rows from its levels, with none of the code that is under test.
func data(b *column.Batch) (rows []oracle.Datum) {
	levels, values := map[*column.Leaf]int{}, map[*column.Leaf]int{}
	var read func(n *column.Node) oracle.Datum
	children := func(n *column.Node) []oracle.Datum {
		parts := []oracle.Datum{}
		for _, child := range n.Children {
			parts = append(parts, read(child))
		}
		return parts
	}
	read = func(n *column.Node) oracle.Datum {
		first := n.Leaves[0]
		def, entries := first.Def[levels[first]], []oracle.Datum{}
		switch {
		case def >= n.Def && n.Field.Type.Kind == schema.Struct:
			return children(n)
		case def > n.Def:
			for len(entries) == 0 || levels[first] < len(first.Rep) && first.Rep[levels[first]] == n.Rep {
				entries = append(entries, children(n))
			}
			return entries
		}
		for _, l := range n.Leaves {
			levels[l]++
		}
		if def < n.Def {
			return nil
		} else if n.Leaf == nil {
			return entries
		}
		values[first]++
		return scalarDatum(first.Type, first.At(values[first]-1))
	}
	for range b.Rows {
		rows = append(rows, children(b.Root))
	}
	return rows
}

func scalarDatum(t schema.Type, stored []byte) string {
	switch t.Kind {
	case schema.Binary:
		return hex.EncodeToString(stored)
	case schema.Float:
		return string(decimal.AppendFloat(nil, float64(column.View[float32](stored)[0]), 32))
	case schema.Double:
		return string(decimal.AppendFloat(nil, column.View[float64](stored)[0], 64))
	case schema.Date:
		return fmt.Sprint(int32(binary.LittleEndian.Uint32(stored)))
	case schema.Timestamp, schema.TimestampNTZ:
		return fmt.Sprint(int64(binary.LittleEndian.Uint64(stored)))
	}
	_, text := column.Spell(nil, t, stored)
	return string(text)
}

type tally struct {
	counts map[string]int
	// covered has the outermost function or operator of each expression that gave a value.
	covered map[string]bool
}

// compare describes how Silt and Spark differ on an expression, if they do in a way that is not documented.
func (t *tally) compare(exam oracle.Exam, ours attempt, spark oracle.Answer) string {
	t.counts["expressions"]++
	switch {
	case ours.refusal != nil:
		return t.compareRefusal(ours.text, ours.refusal.Error(), spark)
	case epochFromText.MatchString(spark.Refusal):
		t.counts["expressions that only Silt takes: a timestamp from a number in a STRING"]++
		return ""
	case spark.Refusal != "":
		return fmt.Sprintf("Silt takes it, and Spark says: %.300s", spark.Refusal)
	}
	if theirs, err := schema.ParseJSON(spark.Type); err != nil || !theirs.Equal(ours.program.Type()) {
		return fmt.Sprintf("Silt's type is %s, and Spark's %s", ours.program.Type(), spark.Type)
	}
	t.counts["expressions that both take"]++
	root, _ := syntax.Parse(ours.text) // It has been parsed before.
	for row, theirs := range spark.Rows {
		class, _, _ := strings.Cut(theirs.Error, ".")
		// Some of Spark's errors have no class, or only a number.
		unnamed := class == "java" || strings.HasPrefix(class, "_LEGACY")
		switch failure := ours.errors[row]; {
		case theirs.Excuse == "too large":
			t.counts["rows excused: too large"]++
		case failure != "" && (failure == class || unnamed):
			t.counts["rows with the same error"]++
		case failure == "" && class == "" && reflect.DeepEqual(ours.values[row], theirs.Value):
			t.counts["rows with the same value"]++
			t.covered[root.Text] = t.covered[root.Text] || theirs.Value != nil && (root.Kind == syntax.Call || root.Kind == syntax.Operator)
		case theirs.Excuse != "":
			t.counts["rows excused: "+theirs.Excuse]++
		default:
			return fmt.Sprintf("for%s, Silt gives %q %s, and Spark %q %s", inputs(exam, ours.program, row), ours.values[row], failure, theirs.Value, theirs.Error)
		}
	}
	return ""
}

func (t *tally) compareRefusal(text, refusal string, spark oracle.Answer) string {
	noValues := true
	for _, row := range spark.Rows {
		noValues = noValues && row.Value == nil
	}
	// In a nested expression, the mistake may be in a branch that few rows take.
	confirmed := noValues || strings.HasPrefix(text, "(")
	switch {
	case spark.Refusal != "":
		t.counts["expressions that both refuse"]++
	case strings.Contains(refusal, "always fails") && spark.ConstantFails, mistakes.MatchString(refusal) && confirmed:
		t.counts["expressions that only Silt refuses: a constant on which Spark fails"]++
	case strings.Contains(spark.Type, "interval"), interval.MatchString(refusal):
		t.counts["expressions that only Silt refuses: an interval"]++
	case refusals.MatchString(refusal):
		t.counts["expressions that only Silt refuses: "+refusals.FindString(refusal)]++
	default:
		return fmt.Sprintf("Spark takes it, as %s, and Silt says: %s", spark.Type, refusal)
	}
	return ""
}

// inputs spells the columns that a program reads in a row.
func inputs(exam oracle.Exam, p *Program, row int) (text string) {
	columns, _ := schema.ParseDDL(exam.Columns) // Spark has read it.
	for _, path := range p.Inputs() {
		text += fmt.Sprintf(" %s=%q", path[0], exam.Rows[row].([]oracle.Datum)[columns.Index(path[0])])
	}
	return text
}
