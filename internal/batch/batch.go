// Package batch turns source files into a table's Parquet files, and says what became of each. It commits nothing.
package batch

import (
	"context"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/rescue"
)

// Table is the head of the table that a batch is meant for.
type Table struct {
	Version int64
	// Schema is the Delta schema string, or empty if the table does not exist yet.
	Schema      string
	PartitionBy []string
	// ClusterBy are the columns that must have statistics.
	ClusterBy  []string
	Properties map[string]string
	// SchemaVersion is the highest version of the schema store that a commit has used, or -1.
	SchemaVersion int64
}

// Request is one batch of files.
type Request struct {
	Files []discovery.File
	Table Table
	// Format, if set, is what the extension of this source's earlier files said. An option that names a format overrules it.
	Format string
	// Sample lists the source's first files in name order. It is called only while no schema is stored, or the format is in doubt.
	Sample func(ctx context.Context, limit int) ([]discovery.File, error)
	// NewName returns an unused name for a data file, without any partition folder.
	NewName func() string
}

// Result is a batch that is ready to commit.
type Result struct {
	// Files has one outcome for each file of the request, in its order.
	Files []Outcome
	Data  []datafile.Written
	// Schema is the Delta schema string under which Data was written; MergeSchema joins it to a later head's.
	Schema      string
	PartitionBy []string
	// SchemaVersion is -1 while no schema is stored.
	SchemaVersion int64
	NewColumns    []string
	// Widened reports that Schema changes a column's type: call Loader.Record after the commit.
	Widened bool
	// Format is the name of the format that the files were read in.
	Format string
}

// Status is what became of a file.
type Status uint8

// The statuses of a file.
const (
	// Loaded: all its rows are in Data.
	Loaded Status = iota
	// Empty: it has no content, and does not use up its name.
	Empty
	// Failed: this version can't be read.
	Failed
	// Missing: it is gone.
	Missing
	// Changed: it is no longer at the version asked for, and nothing is known of that version.
	Changed
	// Deferred: the store would not serve it just now. Its error is fs.ErrPermission only if the store serves other files.
	Deferred
	// Stuck: the options say to stop at such a file. It adds no row, and the batch's other files load.
	Stuck
	// Stray: no option names a format, and its extension is not that of the source's format.
	Stray
)

// Outcome is the account of one file.
type Outcome struct {
	File   discovery.File
	Status Status
	// Err says why a file is Failed, Deferred, Stuck or Stray.
	Err                            error
	Rows, RescuedRows, CorruptRows int64
	Findings                       []rescue.Finding
	// PassedMembers counts the members of an archive that were passed over.
	PassedMembers int64
}
