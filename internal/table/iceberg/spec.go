package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/partition"
)

// spec is one way in which the table is, or has been, partitioned.
type spec struct {
	id     int
	fields []specField
	// schema is what a manifest is written with. It has the spec's columns, even one that has been dropped.
	schema *ice.Schema
	// obstacle says why Silt can't partition rows in this way, if it can't. opaque reports that it can't write a manifest for it either.
	obstacle string
	opaque   bool
}

type specField struct {
	Source    int    `json:"source-id"`
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`

	// term is its name in a data file's Partition.
	term   string
	result ice.Type
	// avroName and avroType are its field's in a manifest.
	avroName, avroType string
}

type storedSpec struct {
	ID     int         `json:"spec-id"`
	Fields []specField `json:"fields"`
}

func (p *spec) terms() (terms []string) {
	for _, f := range p.fields {
		if f.term != "" {
			terms = append(terms, f.term)
		}
	}
	return terms
}

func (s *snapshot) parseSpecs(c *columns) (map[int]*spec, error) {
	specs := map[int]*spec{}
	for _, n := range s.Specs {
		var stored storedSpec
		if err := json.Unmarshal(n.text, &stored); err != nil {
			return nil, fmt.Errorf("its partition spec %d: %w", n.id, err)
		}
		specs[stored.ID] = s.newSpec(stored, c)
	}
	return specs, nil
}

var notInAvroName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

func (s *snapshot) newSpec(stored storedSpec, c *columns) *spec {
	p := &spec{id: stored.ID, fields: stored.Fields, schema: c.iceberg}
	for i := range p.fields {
		f := &p.fields[i]
		transform, err := ice.ParseTransform(f.Transform)
		if err != nil {
			transform = ice.IdentityTransform{} // No manifest is written for it: see opaque.
		}
		// Readers go by ids, and Avro takes only such names.
		f.avroName = notInAvroName.ReplaceAllStringFunc(f.Name, func(char string) string { return fmt.Sprintf("_x%X", []rune(char)[0]) })
		for slices.ContainsFunc(p.fields[:i], func(other specField) bool { return other.avroName == f.avroName }) {
			f.avroName += "_"
		}
		source := c.byID[f.Source]
		if source == nil {
			source = &column{path: []string{fmt.Sprint("dropped column ", f.Source)}, NestedField: s.droppedField(f.Source)}
			if _, has := p.schema.FindFieldByID(f.Source); !has {
				p.schema = ice.NewSchema(p.schema.ID, append(p.schema.Fields(), source.NestedField)...)
			}
		}
		f.result = transform.ResultType(source.Type)
		f.avroType = avroType(f.result, f.ID)
		term, known := termOf(f.Transform, source.name())
		switch {
		case term.Transform == partition.Void:
			f.avroType = cmp.Or(f.avroType, `"int"`)
			continue // It has only nulls, so rows need not know of it.
		case !known:
			p.obstacle, p.opaque = fmt.Sprintf("it is partitioned by the transform %s, which Silt does not know", f.Transform), true
		case f.avroType == "":
			p.obstacle, p.opaque = fmt.Sprintf("it is partitioned by %s, which has the type %s", source.name(), f.result), true
		case len(source.path) > 1 || c.byID[f.Source] == nil:
			p.obstacle = fmt.Sprintf("it is partitioned by %s, which is not a top-level column", source.name())
		}
		f.term = term.String()
	}
	return p
}

// droppedField finds a field in the table's earlier schemas, under a name that no column has.
func (s *snapshot) droppedField(id int) ice.NestedField {
	dropped := ice.NestedField{ID: id, Name: fmt.Sprint("_silt_dropped_", id), Type: ice.StringType{}}
	for _, stored := range s.Schemas {
		if earlier := new(ice.Schema); json.Unmarshal(stored.text, earlier) == nil {
			if t, has := earlier.FindTypeByID(id); has {
				dropped.Type = t
			}
		}
	}
	return dropped
}

// termOf reads a transform as a spec has it: identity, day, bucket[16].
func termOf(transform, column string) (term partition.Term, known bool) {
	name, width, hasWidth := strings.Cut(strings.TrimSuffix(transform, "]"), "[")
	if !hasWidth {
		term, err := partition.Parse(name + "(x)")
		term.Column = column
		return term, err == nil
	}
	term, err := partition.Parse(name + "(" + width + ", x)")
	term.Column = column
	return term, err == nil && term.Width > 0
}

// addSpec gives a table its first partitioning. Its fields are named as Spark would name them.
func (c *commit) addSpec() error {
	stored, taken := storedSpec{ID: nextID(c.base.Specs)}, map[string]bool{}
	for _, f := range c.columns.all {
		taken[f.name()] = true
	}
	c.lastPartitionID = c.base.LastPartitionID
	for _, text := range c.PartitionBy {
		term, err := partition.Parse(text)
		at := slices.IndexFunc(c.columns.all, func(f *column) bool { return len(f.path) == 1 && f.Name == term.Column })
		if err != nil || at < 0 {
			return refusal.Errorf("the table can't be partitioned by %s", text)
		}
		c.lastPartitionID++
		f := specField{Source: c.columns.all[at].ID, ID: c.lastPartitionID, Name: term.Column, Transform: "identity"}
		if term.Transform != partition.Identity {
			f.Transform = string(term.Transform)
			f.Name += "_" + strings.NewReplacer("truncate", "trunc", "void", "null").Replace(f.Transform)
			for taken[f.Name] {
				f.Name += "_"
			}
		}
		if term.Width > 0 {
			f.Transform += fmt.Sprintf("[%d]", term.Width)
		}
		stored.Fields, taken[f.Name] = append(stored.Fields, f), true
	}
	text, err := json.Marshal(stored)
	c.spec, c.specID = &numbered{int64(stored.ID), text}, stored.ID
	c.specs[stored.ID] = c.base.newSpec(stored, c.columns)
	return err
}

// metadataColumns are those that engines add to a table. Spark fails a query of a table's own column of such a name.
var metadataColumns = []string{"_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number"}

// reservedNames are those, and the partition fields'. Iceberg has one set of names for columns and for the fields of every spec.
func (s *snapshot) reservedNames() []string {
	names := slices.Clone(metadataColumns)
	for _, p := range s.specs {
		for _, f := range p.fields {
			names = append(names, f.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, isColumn := s.columns.iceberg.FindFieldByNameCaseInsensitive(name)
		return isColumn
	})
}

// specFor finds the spec by which a new file's rows were partitioned. After a compaction it may be an old one.
func (c *commit) specFor(f table.DataFile) (*spec, error) {
	for _, id := range append([]int{c.specID}, slices.Sorted(maps.Keys(c.specs))...) {
		p, isVoid := c.specs[id], func(term string) bool { return strings.HasPrefix(term, string(partition.Void)+"(") }
		if terms := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Partition)), isVoid); slices.Equal(terms, slices.Sorted(slices.Values(p.terms()))) {
			return p, nil
		}
	}
	return nil, &table.Conflict{Kind: table.SchemaChanged, Detail: "the table no longer has the partitioning of " + f.Key}
}

// values turns a data file's Partition into a manifest's, in the order of the fields. A null is nil.
func (p *spec) values(texts map[string]*string) (values []ice.Literal, err error) {
	values = make([]ice.Literal, len(p.fields))
	for i, f := range p.fields {
		if text := texts[f.term]; text != nil {
			if values[i], err = parseValue(f.result, *text); err != nil {
				return nil, fmt.Errorf("the partition value %q of %s: %w", *text, f.term, err)
			}
		}
	}
	return values, nil
}

// texts is the way back.
func (p *spec) texts(f ice.DataFile) map[string]*string {
	if len(p.fields) == 0 {
		return nil
	}
	values, texts := f.Partition(), make(map[string]*string, len(p.fields))
	for _, f := range p.fields {
		if f.term == "" {
			continue
		} else if texts[f.term] = nil; values[f.ID] != nil {
			texts[f.term] = new(spellValue(f.result, values[f.ID]))
		}
	}
	return texts
}
