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

// Log is a table format, Delta or Iceberg. It only reads versions and tries single commits:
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
	// AfterExpiry is for a format in which an old version must be given up by a commit before its files may go. It returns the
	// snapshot as a commit with that Expire would leave it, or nil if there is no need of one.
	AfterExpiry(upTo time.Time) Snapshot
	// ExpiredLog lists the log's own objects that no reader needs any more, once the files that were removed up to a time are deleted.
	ExpiredLog(ctx context.Context, swept time.Time) ([]storage.Object, error)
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
	// Revision tells two states of one Version apart. In Iceberg a rollback, or a change of columns, makes no new version.
	// It is empty in a format whose versions have only one state.
	Revision string
	// Rollbacks counts the times that the table has gone back to an earlier version's rows with no new version.
	Rollbacks int64
	// Schema is Spark's JSON, or empty until the table has columns.
	Schema string
	// PartitionBy are terms, as package dialect reads them. ClusterBy are the dotted paths of columns that must have statistics.
	PartitionBy, ClusterBy []string
	Mapping                Mapping
	// ReservedNames are those that a new top-level column can't take.
	ReservedNames []string
	// Rules are what every row that is added must meet.
	Rules    []rule.Rule
	Encoding Encoding
	// FileRetention is how long a removed data file stays. OrphanAge is how long an uncommitted one is safe from another engine's clean-up.
	// PipelineRetention is how long after a pipeline's last commit other engines may drop its record (Delta's txn action).
	FileRetention, OrphanAge, PipelineRetention time.Duration
	// FileTag goes into the names of a pipeline's files where another table may share the folder, so that clean-up takes none of that one's.
	FileTag string
	// KeepsFiles forbids clean-up to list or delete anything in the table's folder.
	KeepsFiles bool
	// Pipelines are all that have committed to the table, sorted by name. Manifests maps each name to its current manifest.
	Pipelines []Pipeline
	Manifests map[string]ManifestID
	// KeyedBy names the pipeline that keeps the table to one row for each key, if one does.
	KeyedBy string
	Wording Wording
}

// Wording is what a message needs to say of the table's format.
type Wording struct {
	// RetentionProperty sets FileRetention. LogKeptIf says when clean-up leaves the log alone, as in "x is false".
	RetentionProperty, LogKeptIf string
}

// Pipeline is one that has committed to a table.
type Pipeline struct {
	Name string
	// StateLocation is empty for the default.
	StateLocation string
}

// Mapping is a table's column mapping, under which each field has an id.
type Mapping struct {
	On bool
	// ByID has a reader find a field in a file by its id, and not by its physical name.
	ByID bool
	// Strict is Iceberg's kind. Elements, keys and values have ids too, and no field has a physical name.
	// An id keeps its type, but for a few widenings, and there is no BYTE, SHORT or VOID.
	Strict bool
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
	// ExactStats has bounds to the microsecond, and on each column that can have them, whatever the others hold.
	ExactStats bool
	// NarrowDecimals gives a decimal of over 18 digits the fewest bytes that hold its precision, and not 16.
	NarrowDecimals bool
	// KeepsPartitionColumns has a data file hold every column, and lie in no partition's folder.
	KeepsPartitionColumns bool
	// DataFolder has the data files, and LogFolder those files of the log that belong to a pipeline. Each is empty or ends in "/".
	DataFolder, LogFolder string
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
	// RemovedAt, if set, marks an erasure. A log whose clean-up needs that records it in place of the present time.
	RemovedAt time.Time
	// Expire, if set, gives up the versions that were superseded up to that time.
	Expire time.Time
	// NewName returns an unused name, with no extension, for a file in LogFolder. Clean-up goes by it as by a data file's.
	NewName func() string
	// SameRows says that the added files hold just the rows of the removed ones.
	SameRows bool
	// Manifest becomes Pipeline's current manifest with this commit.
	Pipeline Pipeline
	Manifest ManifestID
	// Keyed makes that pipeline the table's KeyedBy.
	Keyed bool
}

// FileEvent is the adding or the removal of a data file, or of a file in LogFolder.
type FileEvent struct {
	DataFile
	Removed   bool
	RemovedAt time.Time
	// Expired reports that Silt has given up the last version that had the file. No other writer will then delete it, even if it made it.
	Expired bool
}

// ErrColumnID is Prepare's error for a new column that has no id, or one that has been used.
var ErrColumnID = refusal.Errorf("a new column has no column mapping id of its own")

// CleanedUp reports whether an error says that an object is gone or has changed.
// That can be harmless: a clean-up may have deleted something that an old snapshot names.
func CleanedUp(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}
