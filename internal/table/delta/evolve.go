package delta

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/silt/silt/internal/table"
)

// parsedSchema spares each commit from parsing the same schema.
type parsedSchema struct {
	text    string
	columns []column
}

func (l *Log) columns(schema string) ([]column, error) {
	if last := l.schema.Load(); last != nil && last.text == schema {
		return last.columns, nil
	}
	columns, err := parseColumns(schema)
	if err == nil {
		l.schema.Store(&parsedSchema{schema, columns})
	}
	return columns, err
}

// evolved returns the protocol and metadata that the table has after a transaction.
func (s *Snapshot) evolved(tx Transaction) (Protocol, Metadata, error) {
	p, m := s.Protocol, s.Metadata
	if s.Version < 0 {
		p = Protocol{Reader: 1, Writer: 2}
		m = Metadata{ID: tx.TableID, Format: fileFormat{Provider: "parquet"}, SchemaString: EmptySchema, CreatedTime: time.Now().UnixMilli()}
	}
	if m.SchemaString == EmptySchema && tx.Schema != "" {
		m.PartitionColumns = tx.PartitionBy
	}
	m.SchemaString = cmp.Or(tx.Schema, m.SchemaString)
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	m.Format.Options = nonNil(m.Format.Options)
	m.Configuration = nonNil(maps.Clone(m.Configuration))
	for name, value := range tx.Properties {
		if m.Configuration[name] = value; value == "" {
			delete(m.Configuration, name)
		}
	}
	if slices.ContainsFunc(tx.Add, func(a Add) bool { return a.DeletionVector != nil }) {
		if m.Configuration["delta.enableDeletionVectors"] = "true"; !p.has("deletionVectors") {
			p = p.with("deletionVectors")
		}
	}
	if m.SchemaString == s.Metadata.SchemaString {
		return p, m, nil
	}
	before, err := s.log.columns(s.Metadata.SchemaString)
	if err != nil {
		return p, m, err
	}
	after, err := s.log.columns(m.SchemaString)
	if err != nil {
		return p, m, err
	}
	if slices.ContainsFunc(after, func(c column) bool { return c.Type.Name == "timestamp_ntz" }) && !p.has("timestampNtz") {
		p = p.with("timestampNtz")
	}
	if slices.ContainsFunc(after, func(c column) bool { return c.Type.Name == "variant" }) && !p.has("variantType") && !p.has("variantType-preview") {
		p = p.with("variantType")
	}
	if countTypeChanges(after) > countTypeChanges(before) {
		m.Configuration["delta.enableTypeWidening"] = "true"
		if !p.has("typeWidening") && !p.has("typeWidening-preview") {
			p = p.with("typeWidening")
		}
	}
	if m.MappingMode() != "none" {
		if err := raiseMaxColumnID(m, before, after); err != nil {
			return p, m, err
		}
	}
	return p, m, checkUse(m, after)
}

func countTypeChanges(columns []column) (n int) {
	for _, c := range columns {
		n += c.typeChanges()
	}
	return n
}

func raiseMaxColumnID(m Metadata, before, after []column) error {
	used, _ := strconv.ParseInt(m.Configuration[maxColumnID], 10, 64)
	existing, seen := map[int64]bool{}, map[int64]bool{}
	for _, c := range before {
		existing[c.mappingID()] = true
	}
	highest := used
	for _, c := range after {
		if c.Metadata == nil {
			continue // an element, key or value
		}
		id := c.mappingID()
		if id == 0 || seen[id] || id <= used && !existing[id] {
			return table.ErrColumnID
		}
		seen[id], highest = true, max(highest, id)
	}
	m.Configuration[maxColumnID] = strconv.FormatInt(highest, 10)
	return nil
}

func (m Metadata) sameAs(other Metadata) bool {
	return m.ID == other.ID && m.SchemaString == other.SchemaString && maps.Equal(m.Configuration, other.Configuration)
}

// nonNil makes a required map come out as {} and not as null.
func nonNil[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}
