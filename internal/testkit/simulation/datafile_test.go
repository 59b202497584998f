package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// dataFile is the content of one of the table's files, as a reader that is not Silt's finds it.
type dataFile struct {
	// rows have the values that are not null by their physical paths, partition values among them.
	rows []record
	// textual says of each column in the file whether it holds text.
	textual   map[string]bool
	rowGroups int
}

func openParquet(data []byte) (*parquet.File, error) {
	return parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.ReadBufferSize(256), parquet.SkipPageIndex(true))
}

// readDataFile names the columns by their ids, if it is given a way. It then holds the partition's values to the file's own.
func readDataFile(store storage.Store, a fileAction, nameOf func(id int) string) (*dataFile, error) {
	data, err := stores.ReadAll(context.Background(), store, a.Path)
	if err != nil {
		return nil, err
	}
	file, err := openParquet(data)
	if err != nil {
		return nil, err
	}
	f := &dataFile{textual: map[string]bool{}, rowGroups: len(file.RowGroups())}
	var paths []string
	for _, steps := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(steps...)
		path := strings.Join(steps, ".")
		if nameOf != nil {
			path = cmp.Or(nameOf(leaf.Node.ID()), "unknown "+path)
		}
		paths = append(paths, path)
		f.textual[path] = leaf.Node.Type().Kind() == parquet.ByteArray
	}
	for _, group := range file.RowGroups() {
		rows, reader := make([]parquet.Row, group.NumRows()), group.Rows()
		n, err := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			values := record{}
			for _, v := range row {
				if !v.IsNull() {
					values[paths[v.Column()]] = v.String()
				}
			}
			for name, value := range a.PartitionValues {
				if nameOf != nil && values[name] != value {
					return nil, fmt.Errorf("the row %v is in the partition %v", values, a.PartitionValues)
				}
				values[name] = value
			}
			f.rows = append(f.rows, values)
		}
		if reader.Close(); n < len(rows) || err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("read %d of a group's %d rows: %w", n, len(rows), err)
		}
	}
	return f, nil
}

// column is a leaf of the table's schema.
type column struct {
	path, physical string
	// id is set for Iceberg.
	id      int
	textual bool
	// aliases are the fields that a retype has merged into it.
	aliases []string
}

// parseColumns reads a schema without Silt's help. The simulation's tables have no arrays or maps.
func parseColumns(schema []byte, above column) (columns []column) {
	var parsed struct {
		Fields []struct {
			Name     string
			Type     json.RawMessage
			Metadata struct {
				Physical string   `json:"delta.columnMapping.physicalName"`
				Aliases  []string `json:"silt.aliases"`
			}
		}
	}
	_ = json.Unmarshal(schema, &parsed) // no columns, which every check then finds wrong
	for _, f := range parsed.Fields {
		if f.Metadata.Physical == "" {
			f.Metadata.Physical = f.Name
		}
		c := column{above.path + f.Name, above.physical + f.Metadata.Physical, 0, string(f.Type) == `"string"`, f.Metadata.Aliases}
		if f.Type[0] == '{' {
			columns = append(columns, parseColumns(f.Type, column{path: c.path + ".", physical: c.physical + "."})...)
		} else {
			columns = append(columns, c)
		}
	}
	return columns
}
