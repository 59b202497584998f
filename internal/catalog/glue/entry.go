package glue

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/schema"
)

// entry is Glue's TableInput. An update replaces the whole of it, so it has every field of a table, and the raw ones go back as they came.
type entry struct {
	Name              string
	TableType         string            `json:",omitempty"`
	Parameters        map[string]string `json:",omitempty"`
	PartitionKeys     []column
	StorageDescriptor descriptor

	Description, Owner, Retention, LastAccessTime, LastAnalyzedTime json.RawMessage `json:",omitempty"`
	TargetTable, FederatedTable, ViewOriginalText, ViewExpandedText json.RawMessage `json:",omitempty"`
}

type descriptor struct {
	Columns                             []column
	Location, InputFormat, OutputFormat string `json:",omitempty"`
	SerdeInfo                           serde

	AdditionalLocations, BucketColumns, Compressed, NumberOfBuckets, Parameters json.RawMessage `json:",omitempty"`
	SchemaReference, SkewedInfo, SortColumns, StoredAsSubDirectories            json.RawMessage `json:",omitempty"`
}

type serde struct {
	Name, SerializationLibrary string            `json:",omitempty"`
	Parameters                 map[string]string `json:",omitempty"`
}

type column struct {
	Name, Type string
	Comment    string          `json:",omitempty"`
	Parameters json.RawMessage `json:",omitempty"`
}

// providerKey is how Spark, Trino and Athena know a Delta table. Athena's own DDL sets typeKey too.
const providerKey, typeKey = "spark.sql.sources.provider", "table_type"

// newEntry has the formats that Spark gives a table that Hive can't read. With Parquet's, Hive would read removed files too.
// It spells out the defaults, on whose absence Trino fails.
func newEntry(name, location string) *entry {
	no := json.RawMessage("false")
	return &entry{
		Name: name, TableType: "EXTERNAL_TABLE", Parameters: map[string]string{"EXTERNAL": "TRUE", providerKey: "delta"}, Retention: json.RawMessage("0"),
		StorageDescriptor: descriptor{
			Location: location, InputFormat: "org.apache.hadoop.mapred.SequenceFileInputFormat", OutputFormat: "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
			NumberOfBuckets: json.RawMessage("-1"), Compressed: no, StoredAsSubDirectories: no,
			SerdeInfo: serde{SerializationLibrary: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", Parameters: map[string]string{"path": location}},
		},
	}
}

func (e *entry) requireDelta(name catalog.Name) error {
	format := strings.ToLower(cmp.Or(e.Parameters[typeKey], e.Parameters[providerKey]))
	switch {
	case strings.HasSuffix(e.TableType, "VIEW"):
		return refusal.Errorf("%s is a view in Glue, and not a Delta table: use another name", name)
	case format == "iceberg":
		return refusal.Errorf("%s is an Iceberg table in Glue, and glue:// is for Delta tables: use --catalog iceberg+https://glue.REGION.amazonaws.com/iceberg", name)
	case format != "delta" && !strings.EqualFold(e.Parameters[providerKey], "delta"):
		return refusal.Errorf("%s is not a Delta table in Glue (its format is %.40q): use another name", name, cmp.Or(format, e.Parameters["classification"], "hive"))
	}
	return nil
}

// location prefers the path, as Trino and Spark do. Spark may leave a placeholder in Location.
func (e *entry) location() string {
	return cmp.Or(e.StorageDescriptor.SerdeInfo.Parameters["path"], e.StorageDescriptor.Location)
}

// setColumns reports whether it changed anything. It keeps the comments and parameters that others gave to columns in Glue.
func (e *entry) setColumns(columns schema.Type, partitionBy []string) bool {
	listed := map[string]column{}
	for _, c := range slices.Concat(e.StorageDescriptor.Columns, e.PartitionKeys) {
		listed[strings.ToLower(c.Name)] = c
	}
	describe := func(f schema.Field) column {
		c := listed[strings.ToLower(f.Name)]
		c.Name, c.Type, c.Comment = strings.ToLower(f.Name), hiveType(f.Type), cmp.Or(c.Comment, comment(f))
		return c
	}
	data, keys := []column{}, []column{}
	for _, name := range partitionBy {
		keys = append(keys, describe(columns.Fields[columns.Index(name)]))
	}
	for _, f := range columns.Fields {
		if !slices.ContainsFunc(partitionBy, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			data = append(data, describe(f))
		}
	}
	same := func(a, b column) bool {
		return strings.EqualFold(a.Name, b.Name) && strings.EqualFold(a.Type, b.Type) && a.Comment == b.Comment
	}
	changed := !slices.EqualFunc(data, e.StorageDescriptor.Columns, same) || !slices.EqualFunc(keys, e.PartitionKeys, same)
	e.StorageDescriptor.Columns, e.PartitionKeys = data, keys
	return changed
}

// nearest are Hive's types for those that it lacks. Engines take the true ones from the table's log.
var nearest = map[schema.Kind]string{
	schema.TimestampNTZ: "timestamp", schema.Variant: "struct<metadata:binary,value:binary>", schema.Void: "string", schema.Opaque: "string",
}

// Glue's limits, in characters.
const longestType, longestComment = 131072, 255

func hiveType(t schema.Type) string {
	if text := catalog.TypeText(t, nearest); len(text) <= longestType {
		return text
	}
	return "string"
}

// comment fits a field's comment to Glue, which takes one short line.
func comment(f schema.Field) string {
	line := []rune(strings.Join(strings.FieldsFunc(f.Comment(), func(r rune) bool { return r <= ' ' }), " "))
	return string(line[:min(len(line), longestComment)])
}
