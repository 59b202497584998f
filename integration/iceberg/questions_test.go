package iceberg

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/silt/silt/internal/testkit/oracle"
)

var (
	//go:embed sources.py
	sourcesScript string
	//go:embed questions.py
	questionsScript string
)

// question is a filter in each engine's words, and the rows of the source that pass it.
type question struct {
	Column, Spark, DuckDB, PyIceberg string
	IDs                              []int
}

// python evaluates an expression that may use both scripts. In it, source is the source folder.
func (s *site) python(expression string, result any) {
	s.Helper()
	oracle.Python(s, sourcesScript+"\n"+questionsScript+"\nsource = args\nresult = "+expression, s.source, result)
}

// expectSource has each engine read the whole table, which must have the rows of the source's Parquet files.
func (s *site) expectSource(when string) {
	s.Helper()
	var want []oracle.Row
	s.python("[row for table in source_tables(source) for row in rows(table)]", &want)
	for _, e := range s.engines {
		s.compare(e.name+" "+when, e.rows(s.table, s, ""), want)
	}
}

// expectAnswers has each engine filter the table at the bounds of the source's Parquet files.
func (s *site) expectAnswers() {
	s.Helper()
	var all []question
	s.python("questions(source)", &all)
	for _, e := range s.engines {
		asked := slices.DeleteFunc(slices.Clone(all), func(q question) bool { return isBeyond(e, q) })
		if len(asked) == 0 {
			s.Fatal("there is nothing to ask", e.name)
		}
		for i, got := range e.answer(s, asked) {
			if slices.Sort(got); !slices.Equal(got, asked[i].IDs) {
				s.Errorf("%s, %.150s: got %d rows, want %d", e.name, asked[i].PyIceberg, len(got), len(asked[i].IDs))
			}
		}
	}
}

// isBeyond reports that an engine would get a question wrong whoever wrote the table.
func isBeyond(e engine, q question) bool {
	switch e.name {
	case pyIceberg.name: // It takes an infinity for a number that no FLOAT can be.
		return q.Column == "single" && strings.Contains(q.PyIceberg, "inf")
	case duckDB.name: // It truncates a negative decimal in a filter as if it had no sign, and finds no partition equal to NaN.
		return strings.HasPrefix(q.Column, "cut_") && strings.Contains(q.DuckDB, "'-") ||
			q.Column == "nan_partition" && strings.Contains(q.PyIceberg, "IsNaN")
	}
	return false
}

func askPyIceberg(s *site, questions []question) (answers [][]int) {
	s.Helper()
	oracle.Python(s, `
from decimal import Decimal
from pyiceberg.expressions import *
table = iceberg(args[0])
result = [table.scan(eval(q["PyIceberg"]), ["id"]).to_arrow()["id"].to_pylist() for q in args[1]]`, []any{s.table, questions}, &answers)
	return answers
}

func askDuckDB(s *site, questions []question) (answers [][]int) {
	s.Helper()
	oracle.Python(s, `
with duck_iceberg(args[0]) as (db, table):
    result = [[id for id, in db.sql(f"SELECT id FROM {table} WHERE {q['DuckDB']}").fetchall()] for q in args[1]]`, []any{s.table, questions}, &answers)
	return answers
}
