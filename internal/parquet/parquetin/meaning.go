package parquetin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/julian"
)

// This file adds to a schema what writers say of their columns only in the footer's metadata.

const (
	arrowSchemaKey = "ARROW:schema"
	sparkKeyPrefix = "org.apache.spark."
	sparkSchemaKey = sparkKeyPrefix + "sql.parquet.row.metadata"
)

// Source says that a reader's files are to be loaded. A table's own files have the types that the table says.
type Source struct {
	// Zone stands in for a writer's that its file does not name.
	Zone string
}

// meanings remembers the last file's, because files in a row mostly share them.
type meanings struct {
	arrowSchema, sparkSchema string
	leaves                   []logical
}

func (m *meanings) apply(f *footer, source *Source) {
	var zone string
	if source != nil {
		zone = source.Zone
		m.explainIntegers(f)
	}
	marks := julian.ReadMarks(f.metadata, zone)
	for i := range f.elements {
		e := &f.elements[i]
		e.julian = marks.Int96 && e.physical == format.Int96 ||
			marks.Dates && (e.annotation == asDate || e.annotation == asTimestamp && !e.local)
		if e.julian {
			e.zone = marks.Zone
		}
	}
}

func (e *element) bareInteger() bool {
	return e.scalar && (e.physical == format.Int32 || e.physical == format.Int64) && (e.annotation == 0 || e.annotation == asInteger && !e.unsigned)
}

// explainIntegers passes over a writer's schema that is not this file's: tools that rewrite a file may keep its old metadata.
func (m *meanings) explainIntegers(f *footer) {
	if arrow, spark := f.metadata[arrowSchemaKey], f.metadata[sparkSchemaKey]; arrow != m.arrowSchema || spark != m.sparkSchema {
		m.arrowSchema, m.sparkSchema = arrow, spark
		if m.leaves = arrowLeaves(arrow, len(f.elements)); m.leaves == nil && strings.Contains(spark, `"interval `) {
			m.leaves = sparkLeaves(spark)
		}
	}
	if !slices.ContainsFunc(m.leaves, func(l logical) bool { return l.annotation != 0 }) {
		return
	}
	var leaves []*element
	for i := range f.elements {
		if f.elements[i].scalar {
			leaves = append(leaves, &f.elements[i])
		}
	}
	if len(leaves) != len(m.leaves) {
		return
	}
	for i, e := range leaves {
		if e.bareInteger() && m.leaves[i].annotation != 0 {
			e.logical = m.leaves[i]
		}
	}
}

// sparkLeafType matches the name of a scalar type in Spark's schema, which lists them in the order of Parquet's columns.
var sparkLeafType = regexp.MustCompile(`"(?:type|elementType|keyType|valueType)":"([^"]*)"`)

// sparkLeaves finds Spark's intervals, which it stores as microseconds or as months.
func sparkLeaves(sparkSchema string) (leaves []logical) {
	for _, match := range sparkLeafType.FindAllStringSubmatch(sparkSchema, -1) {
		switch name := match[1]; {
		case name == "struct", name == "array", name == "map", name == "udt":
		case name == "variant":
			leaves = append(leaves, logical{}, logical{})
		case strings.HasPrefix(name, "interval year"), name == "interval month":
			leaves = append(leaves, logical{annotation: asMonths})
		case strings.HasPrefix(name, "interval "):
			leaves = append(leaves, logical{annotation: asDuration, unit: micros})
		default:
			leaves = append(leaves, logical{})
		}
	}
	return leaves
}
