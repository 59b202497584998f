// Package batch turns a batch of source files into a change to a table. It settles the schema, has
// package decode read the files into data files, and says what became of each. It commits nothing.
package batch

import (
	"context"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/rescue"
)

// Table is what a batch needs to know of the head that it will be committed on.
type Table struct {
	table.Metadata
	// SchemaVersion is the highest version of the schema store that a commit has used, or -1.
	SchemaVersion int64
	// HasRows reports that the pipeline has loaded some.
	HasRows bool
	// head is nil for a table that is only imagined.
	head *table.Head
}

// TableOf describes a head to the loader.
func TableOf(head *table.Head) Table {
	return Table{head.Metadata, head.Manifest.SchemaVersion, head.Manifest.Totals.Rows > 0, head}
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
	Data  []table.DataFile
	// Schema is the table's schema once Data is committed, as JSON. Data was written under it, or under an earlier one that it extends.
	Schema      string
	PartitionBy []string
	// SchemaVersion is -1 while no schema is stored.
	SchemaVersion int64
	NewColumns    []string
	// Widened reports that Schema changes a column's type: call Loader.Record after the commit.
	Widened bool
	// Format is the name of the format that the files were read in.
	Format string
	// Keying is set for a keyed table. Data then holds changes, which are yet to be merged into it.
	Keying table.Keying
}

// Outcome is the account of one file.
type Outcome struct {
	File   discovery.File
	Status decode.Status
	// Err says why a file is Failed, Deferred, Stuck or Stray.
	Err                            error
	Rows, RescuedRows, CorruptRows int64
	// Shaped counts what --where and the expectations did. Rows does not count the rows that they left out.
	Shaped   shape.Counts
	Findings []rescue.Finding
	// PassedMembers counts the members of an archive that were passed over.
	PassedMembers int64
}

// Progress is how far a load or a mend has come. The totals grow as files are found.
type Progress struct {
	Files, TotalFiles int64
	Bytes, TotalBytes int64
	Rows              int64
}
