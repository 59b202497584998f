package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// DataFile is a Parquet file of a table.
type DataFile struct {
	// Key is its name in the table's store.
	Key  string
	Size int64
	// Partition is keyed by physical column name, or by term. Its values are spelled as in a folder's name, and nil is null.
	Partition map[string]*string
	Stats     Stats

	// The fields below are set only on a file that was read from the log.

	// Added is higher for a file that was added later.
	Added int64
	// Clustered reports that another engine has put its rows in an order that is worth keeping.
	Clustered bool
	// Unreachable says why Silt can't read it, as when it lies outside the table's folder.
	Unreachable error
	// Marked counts the rows that a deletion vector deletes, and MarksKey names the vector's file, if it has one.
	Marked   int64
	MarksKey string
	Logged   Logged
	// MappedNames, if set, gives each field's names, by its id, for a file that has no ids. A field with none is not in such a file.
	MappedNames func() (map[int][]string, error)
}

// Logged is a Log's own record of a data file, which it needs back to remove the file.
type Logged interface {
	// ID changes when rows are deleted from the file in place, by a deletion vector.
	ID() string
	// DeletedRows are the positions of those rows, or nil if there are none.
	DeletedRows(context.Context) (*roaring64.Bitmap, error)
}

// Stats are a data file's statistics, by physical column name. They stay JSON until they are asked for,
// since most files' never are: {"numRecords":2,"minValues":{"n":1},"maxValues":{"n":5},"nullCount":{"n":0}}.
type Stats string

// Rows counts the file's rows, deleted ones included, if the statistics say.
func (s Stats) Rows() (n int64, known bool) {
	var stats struct{ NumRecords *int64 }
	if json.Unmarshal([]byte(s), &stats) != nil || stats.NumRecords == nil {
		return 0, false
	}
	return *stats.NumRecords, true
}

// RowsOnly drops all but that count, for a caller that holds many files in memory.
func (s Stats) RowsOnly() Stats {
	if rows, known := s.Rows(); known {
		return Stats(fmt.Sprintf(`{"numRecords":%d}`, rows))
	}
	return ""
}

// Bounds are the min and max of each top-level column that has them, as JSON, by physical name.
func (s Stats) Bounds() (least, most map[string]json.RawMessage) {
	var stats struct{ MinValues, MaxValues map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(s), &stats) // The maps are then empty.
	return stats.MinValues, stats.MaxValues
}

// TextBounds returns the min and max of a top-level string column. whole reports that both are known and the column has no null.
// Either may still have been truncated by its writer.
func (s Stats) TextBounds(column string) (least, most string, whole bool) {
	var stats struct{ MinValues, MaxValues, NullCount map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(s), &stats) // The maps are then empty.
	err := errors.Join(json.Unmarshal(stats.MinValues[column], &least), json.Unmarshal(stats.MaxValues[column], &most))
	return least, most, err == nil && string(stats.NullCount[column]) == "0"
}
