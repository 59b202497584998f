package iceberg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
)

// storedEntry is an entry as Silt writes it. One that is added has no sequence numbers, and so inherits its version's.
type storedEntry struct {
	Status       ice.ManifestEntryStatus `avro:"status"`
	Version      *int64                  `avro:"snapshot_id"`
	Sequence     *int64                  `avro:"sequence_number"`
	FileSequence *int64                  `avro:"file_sequence_number"`
	File         fileRecord              `avro:"data_file"`
}

// fileRecord is a data file or a file of deletes. The manifest's writer fills in Partition.
type fileRecord struct {
	Content     ice.ManifestEntryContent `avro:"content"`
	Path        string                   `avro:"file_path"`
	Format      ice.FileFormat           `avro:"file_format"`
	Partition   map[string]any           `avro:"partition"`
	Rows        int64                    `avro:"record_count"`
	Size        int64                    `avro:"file_size_in_bytes"`
	ColumnSizes *[]pair[int64]           `avro:"column_sizes"`
	ValueCounts *[]pair[int64]           `avro:"value_counts"`
	NullCounts  *[]pair[int64]           `avro:"null_value_counts"`
	NaNCounts   *[]pair[int64]           `avro:"nan_value_counts"`
	Lower       *[]pair[[]byte]          `avro:"lower_bounds"`
	Upper       *[]pair[[]byte]          `avro:"upper_bounds"`
	KeyMetadata *[]byte                  `avro:"key_metadata"`
	Splits      *[]int64                 `avro:"split_offsets"`
	EqualityIDs *[]int                   `avro:"equality_ids"`
	SortOrderID *int                     `avro:"sort_order_id"`
	Target      *string                  `avro:"referenced_data_file"`
	FirstRowID  *int64                   `avro:"first_row_id"`
	Offset      *int64                   `avro:"content_offset"`
	Length      *int64                   `avro:"content_size_in_bytes"`
}

// pair is an entry of a map by field id. Avro's own maps have only strings for keys.
type pair[V any] struct {
	Key   int `avro:"key"`
	Value V   `avro:"value"`
}

func pairsOf[V any](m map[int]V) *[]pair[V] {
	var pairs []pair[V]
	for _, id := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, pair[V]{id, m[id]})
	}
	return unlessEmpty(pairs)
}

func unlessEmpty[V any](list []V) *[]V {
	if len(list) == 0 {
		return nil
	}
	return &list
}

// stored is the entry for another manifest, in which it is kept or removed.
func (e entry) stored(status ice.ManifestEntryStatus) storedEntry {
	f := e.DataFile()
	r := fileRecord{
		Content: f.ContentType(), Path: f.FilePath(), Format: f.FileFormat(), Rows: f.Count(), Size: f.FileSizeBytes(),
		KeyMetadata: unlessEmpty(f.KeyMetadata()), Splits: unlessEmpty(f.SplitOffsets()), EqualityIDs: unlessEmpty(f.EqualityFieldIDs()),
		SortOrderID: f.SortOrderID(), Target: f.ReferencedDataFile(), FirstRowID: f.FirstRowID(), Offset: f.ContentOffset(), Length: f.ContentSizeInBytes(),
	}
	// Other engines need the record of a removal, to find conflicts and to clean up, but not the values in its bounds.
	if status != ice.EntryStatusDELETED || r.Content != ice.EntryContentData {
		r.ColumnSizes, r.ValueCounts, r.NullCounts = pairsOf(f.ColumnSizes()), pairsOf(f.ValueCounts()), pairsOf(f.NullValueCounts())
		r.NaNCounts, r.Lower, r.Upper = pairsOf(f.NaNValueCounts()), pairsOf(f.LowerBoundValues()), pairsOf(f.UpperBoundValues())
	}
	return storedEntry{status, new(e.SnapshotID()), new(e.SequenceNum()), e.FileSequenceNum(), r}
}

// entrySchema is storedEntry's in Avro, with the specification's field ids.
func entrySchema(p *spec, formatVersion int) string {
	required := func(id int, name, kind string) string {
		return fmt.Sprintf(`{"name":%q,"type":%s,"field-id":%d}`, name, kind, id)
	}
	optional := func(id int, name, kind string) string {
		return fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null,"field-id":%d}`, name, kind, id)
	}
	recordOf := func(name string, fields ...string) string {
		return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
	}
	mapOf := func(keyID int, kind string) string {
		items := recordOf(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", `"int"`), required(keyID+1, "value", kind))
		return `{"type":"array","logicalType":"map","items":` + items + `}`
	}
	const integer, long, text, binary = `"int"`, `"long"`, `"string"`, `"bytes"`
	var partition []string
	for _, f := range p.fields {
		partition = append(partition, optional(f.ID, f.avroName, f.avroType))
	}
	file := []string{
		required(134, "content", integer), required(100, "file_path", text), required(101, "file_format", text),
		required(102, "partition", recordOf("r102", partition...)), required(103, "record_count", long), required(104, "file_size_in_bytes", long),
		optional(108, "column_sizes", mapOf(117, long)), optional(109, "value_counts", mapOf(119, long)),
		optional(110, "null_value_counts", mapOf(121, long)), optional(137, "nan_value_counts", mapOf(138, long)),
		optional(125, "lower_bounds", mapOf(126, binary)), optional(128, "upper_bounds", mapOf(129, binary)), optional(131, "key_metadata", binary),
		optional(132, "split_offsets", `{"type":"array","items":"long","element-id":133}`),
		optional(135, "equality_ids", `{"type":"array","items":"int","element-id":136}`),
		optional(140, "sort_order_id", integer), optional(143, "referenced_data_file", text),
	}
	if formatVersion >= newestFormat {
		file = append(file, optional(142, "first_row_id", long), optional(144, "content_offset", long), optional(145, "content_size_in_bytes", long))
	}
	return recordOf("manifest_entry", required(0, "status", integer), optional(1, "snapshot_id", long), optional(3, "sequence_number", long),
		optional(4, "file_sequence_number", long), required(2, "data_file", recordOf("r2", file...)))
}
