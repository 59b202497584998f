// Package options holds every setting of a pipeline as a plain value, and reads
// them from flags, the environment, YAML and Auto Loader's names.
package options

import "time"

// Options are the settings of one pipeline.
type Options struct {
	State   State
	Files   Files
	Format  Format
	Schema  Schema
	Shaping Shaping
	Keyed   Keyed
	Service Service
}

// State says where a pipeline's table is, and where it keeps what it knows.
type State struct {
	Catalog            string
	CatalogToken       string
	CatalogCredential  string
	TableLocation      string
	TableFormat        TableFormat
	Pipeline           string
	CheckpointLocation string
	SchemaLocation     string
	AllowExistingTable bool
	AllowCopiedSource  bool
}

// Files says which files are loaded, when, and what becomes of them.
type Files struct {
	PathGlobFilter        string
	PathPattern           string
	ExcludeGlobs          []string
	WaitFor               string
	ModifiedAfter         time.Time
	ModifiedBefore        time.Time
	IncludeExistingFiles  bool
	OnOverwrite           Overwrite
	MaxFilesPerTrigger    int
	MaxBytesPerTrigger    int64
	TriggerInterval       time.Duration
	BackfillInterval      time.Duration
	UseIncrementalListing string // auto, true or false
	CleanSource           string // off, delete or move
	CleanSourceRetention  time.Duration
	CleanSourceMoveTo     string
}

// Format says how bytes become records.
type Format struct {
	// Name is empty when the files' extension decides.
	Name           string
	Encoding       string
	RecordsPath    string
	RowTag         string
	KeepEnvelope   []string
	Sheet          string
	Header         bool
	Sep            string
	Quote          string
	Escape         string
	Comment        string
	SkipRows       int
	SkipFooter     int
	NullValue      string
	Mode           ParserMode
	BadRecordsPath string
	MaxRecordBytes int64
	MaxDepth       int
	// MaxExpansion is how many times its stored size a file may come to once it is unpacked.
	MaxExpansion int
}

// Schema says how records become rows.
type Schema struct {
	// Pinned is the DDL of --schema.
	Pinned           string
	Hints            string
	InferColumnTypes bool
	InferTimestamp   bool
	Evolution        Evolution
	StopOnNewColumns bool
	MergeSchema      bool
	// RescuedDataColumn is empty when there is none.
	RescuedDataColumn   string
	ReaderCaseSensitive bool
	Cast                bool
	Renames             []Rename
	// ExcludeColumns is nil if it was not given, and empty if it was lifted.
	ExcludeColumns []string
	// HashColumns is like ExcludeColumns in that. HashKey is a secret.
	HashColumns []string
	HashKey     string
	ParseJSON   []string
	// SingleVariantColumn, if set, names the one column that takes each whole record.
	SingleVariantColumn string
	// PartitionColumns are the key=value folders to read: nil infers them, and empty reads none.
	PartitionColumns []string
	PartitionBy      []string
	MetadataColumns  []MetadataColumn
	DecimalComma     bool
	LenientNumbers   bool
	ColumnFormats    []ColumnFormat
	DateFormat       string
	TimestampFormat  string
	TimeZone         string
	SampleFiles      int
	SampleBytes      int64
	MaxColumns       int
	MaxNewKeys       int
}

// Service says how the process runs.
type Service struct {
	Watch         bool
	Queue         string
	Notifications string
	WebhookToken  string
	QueueLease    time.Duration
	Once          bool
	Drain         bool
	HTTP          string
	// The rates are fractions. For all three, a negative value is no limit.
	MaxRescuedRate float64
	MaxCorruptRate float64
	MaxFailedFiles int
	MemoryLimit    int64
	MaxPartitions  int
	MaxTables      int
	// Parallelism is the number of decoders; zero is one for each core.
	Parallelism int
	// Compression is the table's Parquet codec; empty leaves it to the table, or else snappy.
	Compression    string
	TargetFileSize int64
	// ShowExamples lets the status page show rescued values.
	ShowExamples bool
	LogFormat    string // text or json
	LogLevel     string // debug, info, warn or error
}

// Rename reads the source field From, a dotted path, into its sibling column To.
type Rename struct{ From, To string }

// ColumnFormat says how one column, a dotted path, spells its dates or times.
type ColumnFormat struct{ Column, Pattern string }

// MetadataColumn puts one fact about a row's file into a column.
type MetadataColumn struct {
	Name string
	Fact Fact
}

// Fact is something known of every row's file.
type Fact string

// The facts that a metadata column can hold.
const (
	FilePath             Fact = "file_path"
	FileName             Fact = "file_name"
	FileSize             Fact = "file_size"
	FileModificationTime Fact = "file_modification_time"
	IngestedAt           Fact = "ingested_at"
	ArchiveMember        Fact = "archive_member"
	// RowNumber is the one fact that differs within a file.
	RowNumber Fact = "row_number"
)

// Overwrite is what happens to a file that changes after loading.
type Overwrite string

// The values of --on-overwrite.
const (
	OverwriteIgnore  Overwrite = "ignore"
	OverwriteAppend  Overwrite = "append"
	OverwriteReplace Overwrite = "replace"
)

// ParserMode is what happens to a record that does not parse.
type ParserMode string

// The values of --mode.
const (
	Permissive    ParserMode = "PERMISSIVE"
	DropMalformed ParserMode = "DROPMALFORMED"
	FailFast      ParserMode = "FAILFAST"
)

// Evolution is what happens to a new column or a wider type.
type Evolution string

// The values of --schema-evolution-mode.
const (
	AddNewColumns    Evolution = "addNewColumns"
	AddAndWiden      Evolution = "addNewColumnsWithTypeWidening"
	RescueNewColumns Evolution = "rescue"
	FailOnNewColumns Evolution = "failOnNewColumns"
	NoEvolution      Evolution = "none"
)

// Default returns the options of a pipeline that sets none.
func Default() Options {
	return Options{
		State: State{Pipeline: "default"},
		Files: Files{
			IncludeExistingFiles: true, OnOverwrite: OverwriteIgnore,
			MaxFilesPerTrigger: 50_000, MaxBytesPerTrigger: 10 << 30,
			TriggerInterval: 5 * time.Second, BackfillInterval: time.Hour,
			UseIncrementalListing: "auto", CleanSource: "off", CleanSourceRetention: 30 * 24 * time.Hour,
		},
		Format: Format{Header: true, Quote: `"`, Mode: Permissive, MaxRecordBytes: 64 << 20, MaxDepth: 200, MaxExpansion: 1000},
		Schema: Schema{
			Evolution: AddNewColumns, MergeSchema: true, RescuedDataColumn: "_rescued_data", ReaderCaseSensitive: true,
			MetadataColumns: []MetadataColumn{{"_source_file", FilePath}, {"_ingested_at", IngestedAt}},
			SampleFiles:     1000, SampleBytes: 50 << 30, MaxColumns: 2000, MaxNewKeys: 200,
		},
		Service: Service{
			MaxRescuedRate: -1, MemoryLimit: 512 << 20, TargetFileSize: 128 << 20, LogFormat: "text", LogLevel: "info",
			MaxCorruptRate: -1, MaxFailedFiles: -1, QueueLease: 30 * time.Second, MaxPartitions: 10_000, MaxTables: 1000,
		},
	}
}
