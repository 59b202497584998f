package simulation

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/schema"
)

// The operations of the other engine that change the table's columns.
const (
	foreignAdd    = "foreign add column"
	foreignDrop   = "foreign drop column"
	foreignRename = "foreign rename column"
	// foreignOverwrite drops a column as delta-rs does, without column mapping, by writing every file again.
	foreignOverwrite = "foreign overwrite schema"

	maxColumnID = "delta.columnMapping.maxColumnId"
)

// alteration is one ALTER TABLE in the making.
type alteration struct {
	*process
	snapshot   *delta.Snapshot
	columns    schema.Type
	properties map[string]string
}

// alter is another engine that adds, drops and renames columns, at the top or inside the struct.
func (p *process) alter() error {
	if p.iceberg != nil {
		return p.alterIceberg()
	}
	s, err := delta.NewLog(p.data).Snapshot(p.ctx)
	if err != nil || s.Version < 0 {
		return err
	}
	a := &alteration{process: p, snapshot: s, properties: maps.Clone(s.Metadata.Configuration)}
	if a.columns, err = schema.ParseJSON(s.Metadata.SchemaString); err != nil || a.columns.Index("id") < 0 {
		return err
	}
	mapped := a.properties["delta.columnMapping.mode"] != ""
	if p.mapsColumns && !mapped {
		return a.mapColumns()
	}
	dice, parent := p.dice(p.name), &a.columns
	var path []string
	if inner := a.columns.Child(nest); inner != nil && dice.IntN(3) == 0 {
		parent, path = inner, []string{nest}
	}
	// It uses names that files have, and names that none has.
	name := pick(dice, extraName(dice), fmt.Sprint("note", s.Version))
	alterable := slices.DeleteFunc(slices.Clone(parent.Fields), func(f schema.Field) bool { return !isAlterable(f.Name) })
	free := parent.Index(name) < 0
	if len(alterable) == 0 || free && dice.IntN(4) == 0 {
		parent.Add(name, schema.Of(pick(dice, schema.Long, schema.String)))
		return a.commit(foreignAdd, "")
	}
	old := pick(dice, alterable...)
	at := parent.Index(old.Name)
	if mapped && free && dice.IntN(2) == 0 && (old.Type.Kind != schema.Struct || strings.HasPrefix(name, "note")) {
		parent.Fields[at].Name = name
		return a.commit(foreignRename, "")
	}
	if parent.Fields = slices.Delete(parent.Fields, at, at+1); mapped {
		return a.commit(foreignDrop, "")
	}
	actions, err := p.rewrite(s, func(delta.Add) bool { return true }, func(data []byte) ([]byte, error) { return withoutColumn(data, append(path, old.Name)) })
	if err != nil {
		return err
	}
	return a.commit(foreignOverwrite, actions)
}

func isAlterable(name string) bool {
	return name == nest || strings.HasPrefix(name, "extra") || strings.HasPrefix(name, "note")
}

// mapColumns turns column mapping on. The columns that exist keep their names in the files.
func (a *alteration) mapColumns() error {
	a.properties["delta.columnMapping.mode"] = "name"
	a.assignIDs(&a.columns, func(name string) string { return name })
	return a.commit("foreign map columns", `{"protocol":{"minReaderVersion":2,"minWriterVersion":5}}`+"\n")
}

func (a *alteration) assignIDs(t *schema.Type, physicalName func(name string) string) {
	for i := range t.Fields {
		f := &t.Fields[i]
		if _, has := fieldmeta.ID(*f); !has {
			last, _ := strconv.Atoi(cmp.Or(a.properties[maxColumnID], "0"))
			a.properties[maxColumnID] = strconv.Itoa(last + 1)
			mapping := map[string]json.RawMessage{
				"delta.columnMapping.id":           []byte(a.properties[maxColumnID]),
				"delta.columnMapping.physicalName": []byte(strconv.Quote(physicalName(f.Name))),
			}
			maps.Copy(mapping, f.Metadata)
			f.Metadata = mapping
		}
		a.assignIDs(&f.Type, physicalName)
	}
}

func (a *alteration) commit(operation, actions string) error {
	if a.properties["delta.columnMapping.mode"] != "" {
		a.assignIDs(&a.columns, func(string) string { return "col-" + rand.Text() })
	}
	metadata := a.snapshot.Metadata
	metadata.SchemaString, metadata.Configuration = a.columns.JSON(), a.properties
	line, err := json.Marshal(map[string]delta.Metadata{"metaData": metadata})
	if err != nil {
		return err
	}
	return a.foreignCommit(a.snapshot, operation, string(line)+"\n"+actions)
}

// withoutColumn writes a Parquet file again, less one column.
func withoutColumn(data []byte, path []string) ([]byte, error) {
	file, err := openParquet(data)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	writer := parquet.NewWriter(&out, parquet.NewSchema("row", groupWithout(file.Schema(), path)), smallBuffers)
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		_, err = parquet.CopyRows(writer, rows)
		if rows.Close(); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return out.Bytes(), err
}

func groupWithout(node parquet.Node, path []string) parquet.Group {
	group := parquet.Group{}
	for _, f := range node.Fields() {
		switch {
		case f.Name() != path[0]:
			group[f.Name()] = f
		case len(path) > 1:
			group[f.Name()] = parquet.Optional(groupWithout(f, path[1:]))
		}
	}
	return group
}
