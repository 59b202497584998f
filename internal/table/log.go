package table

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/storage"
)

// Log is a table format, such as Delta. It only reads versions and tries single commits:
// every rule about conflicts and retries is this package's. It is safe for concurrent use.
type Log interface {
	// Snapshot reads the table's newest version.
	Snapshot(context.Context) (Snapshot, error)
}

// Snapshot is one version of a table. It never changes.
type Snapshot interface {
	Metadata() Metadata
	// Files yields the live data files.
	Files(context.Context) iter.Seq2[DataFile, error]
	// FileEvents yields the last event of every file that the log still names.
	FileEvents(context.Context) iter.Seq2[FileEvent, error]
	// FileEventsSince returns the file events of the commits after a version, or false if that would take more reading.
	FileEventsSince(version int64) ([]FileEvent, bool)
	// DroppedSince names a column that an earlier snapshot of the same log has and this one lacks, if there is one.
	DroppedSince(Snapshot) string

	// CheckWrite refuses a table that Silt may not write to, and CheckRemove one whose files it may not remove.
	CheckWrite() error
	CheckRemove(changesRows bool) error
	// Prepare returns a function that writes the commit as the next version, and fails with fs.ErrExist if that version is taken.
	// Neither its success nor its error is proof: only a later snapshot shows whether the table has the commit (rule 3 in commit.go).
	Prepare(context.Context, Commit) (write func(context.Context) error, err error)
	// MarkDeleted writes a file of deletion vectors, named after an id, and returns each data file as it is with its new vector.
	MarkDeleted(context.Context, uuid.UUID, []Mark) ([]DataFile, error)

	// CheckpointsOwed counts the whole checkpoint intervals from the last checkpoint to a version. Above zero, a checkpoint is due.
	CheckpointsOwed(version int64) int64
	// WriteCheckpoint leaves out the files that were removed up to a time, as it does those whose retention has passed.
	WriteCheckpoint(ctx context.Context, forgotten time.Time) error
	// ExpiredLog lists the log's own objects that no reader needs any more.
	ExpiredLog(context.Context) ([]storage.Object, error)
	// LogBefore says how to delete the log before a version, and keep readable each version that was current within a retention.
	LogBefore(ctx context.Context, version int64, retention time.Duration) (LogCut, error)
}

// LogCut is the start of a log, up to a checkpoint.
type LogCut struct {
	// NeedsCheckpoint reports that there is none to cut at, until the snapshot writes its own.
	NeedsCheckpoint bool
	// Due reports that the retention and the table's properties allow the cut. Objects are then what is to be deleted.
	Due     bool
	Objects []storage.Object
}

// Metadata is what a version says of the table as a whole.
type Metadata struct {
	// Version is -1, and ID empty, if the table does not exist.
	Version int64
	ID      string
	// Schema is Spark's JSON, or empty until the table has columns.
	Schema string
	// PartitionBy are columns' names. ClusterBy are the dotted paths of columns that must have statistics.
	PartitionBy, ClusterBy []string
	Mapping                Mapping
	// Rules are what every row that is added must meet.
	Rules    []rule.Rule
	Encoding Encoding
	// FileRetention is how long a removed or uncommitted data file is safe from another engine's VACUUM.
	// PipelineRetention is how long after a pipeline's last commit other engines may drop its record (Delta's txn action).
	FileRetention, PipelineRetention time.Duration
	// Pipelines are all that have committed to the table, sorted by name. Manifests maps each name to its current manifest.
	Pipelines []Pipeline
	Manifests map[string]ManifestID
	// KeyedBy names the pipeline that keeps the table to one row for each key, if one does.
	KeyedBy string
}

// Pipeline is one that has committed to a table.
type Pipeline struct {
	Name string
	// StateLocation is empty for the default.
	StateLocation string
}

// Mapping is a table's column mapping, under which each field has an id, and a name of its own in data files.
type Mapping struct {
	On bool
	// ByID has a reader find a field in a file by its id, and not by that name.
	ByID bool
	// LastID is the highest that any field has ever had.
	LastID int
}

// Encoding is how a table asks for its data files to be written. The zero value leaves all to the writer.
type Encoding struct {
	Codec string
	// Classic keeps to the encodings of Parquet 1.0.
	Classic bool
	// The first StatsLeading columns have statistics (nil: the default, negative: all), as do those named in StatsColumns.
	StatsLeading *int
	StatsColumns []string
	// StatsPrefix is how many characters a string's bounds keep.
	StatsPrefix int
}

// Commit is one new version of a table, as a Log is asked to write it.
type Commit struct {
	// Operation is shown in the table's history.
	Operation string
	// TableID is used only if the commit creates the table.
	TableID string
	// Schema is empty to keep the table's. PartitionBy is used only with the table's first schema.
	Schema      string
	PartitionBy []string
	Add, Remove []DataFile
	// RemovedAt, if set, is recorded in place of the present time.
	RemovedAt time.Time
	// SameRows says that the added files hold just the rows of the removed ones.
	SameRows bool
	// Manifest becomes Pipeline's current manifest with this commit.
	Pipeline Pipeline
	Manifest ManifestID
	// Keyed makes that pipeline the table's KeyedBy.
	Keyed bool
}

// FileEvent is the adding or the removal of a data file.
type FileEvent struct {
	DataFile
	Removed   bool
	RemovedAt time.Time
}

// ErrColumnID is Prepare's error for a new column that has no id, or one that has been used.
var ErrColumnID = refusal.Errorf("a new column has no column mapping id of its own")

// CleanedUp reports whether an error says that an object is gone or has changed.
// That can be harmless: a clean-up may have deleted something that an old snapshot names.
func CleanedUp(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}
