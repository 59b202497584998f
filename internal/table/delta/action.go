// Package delta reads and writes the log of a Delta table. It uses the
// protocol's own vocabulary and knows nothing of what is in the data files.
package delta

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/storage"
)

// action is one line of a commit or one row of a checkpoint.
type action struct {
	CommitInfo *commitInfo `json:"commitInfo,omitempty" parquet:"-"`
	Sidecar    *sidecar    `json:"sidecar,omitempty" parquet:"-"`
	Protocol   *Protocol   `json:"protocol,omitempty" parquet:"protocol"`
	Metadata   *Metadata   `json:"metaData,omitempty" parquet:"metaData"`
	Txn        *Txn        `json:"txn,omitempty" parquet:"txn"`
	Domain     *domain     `json:"domainMetadata,omitempty" parquet:"domainMetadata"`
	Add        *Add        `json:"add,omitempty" parquet:"add"`
	Remove     *Remove     `json:"remove,omitempty" parquet:"remove"`
}

// commitInfo is free-form, so only what the protocol fixes is read from it.
type commitInfo struct {
	InCommitTimestamp int64 `json:"inCommitTimestamp,omitempty"`
}

type sidecar struct {
	Path string `json:"path"`
	Size int64  `json:"sizeInBytes"`
}

type domain struct {
	Domain        string `json:"domain" parquet:"domain"`
	Configuration string `json:"configuration" parquet:"configuration"`
	Removed       bool   `json:"removed" parquet:"removed"`
}

// Protocol says what a reader and a writer must understand.
type Protocol struct {
	Reader         int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	Writer         int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitzero" parquet:"readerFeatures,optional,list"`
	WriterFeatures []string `json:"writerFeatures,omitzero" parquet:"writerFeatures,optional,list"`
}

// Metadata is a table's identity, schema and properties.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name,omitempty" parquet:"name,optional"`
	Description      string            `json:"description,omitempty" parquet:"description,optional"`
	Format           fileFormat        `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime,omitempty" parquet:"createdTime,optional"`
}

type fileFormat struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Txn is an application's own marker, which commits atomically with its data.
type Txn struct {
	AppID       string `json:"appId" parquet:"appId"`
	Version     int64  `json:"version" parquet:"version"`
	LastUpdated int64  `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

// Add is a data file of the table.
type Add struct {
	// Path is a URI.
	Path                    string             `json:"path" parquet:"path"`
	PartitionValues         map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size                    int64              `json:"size" parquet:"size"`
	ModificationTime        int64              `json:"modificationTime" parquet:"modificationTime"`
	DataChange              bool               `json:"dataChange" parquet:"dataChange"`
	Stats                   string             `json:"stats,omitempty" parquet:"stats,optional"`
	Tags                    map[string]*string `json:"tags,omitempty" parquet:"tags,optional"`
	DeletionVector          *DeletionVector    `json:"deletionVector,omitempty" parquet:"deletionVector"`
	BaseRowID               *int64             `json:"baseRowId,omitempty" parquet:"baseRowId"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty" parquet:"defaultRowCommitVersion"`
	ClusteringProvider      string             `json:"clusteringProvider,omitempty" parquet:"clusteringProvider,optional"`
}

// Remove is the tombstone of a data file.
type Remove struct {
	Path                    string             `json:"path" parquet:"path"`
	DeletionTimestamp       int64              `json:"deletionTimestamp,omitempty" parquet:"deletionTimestamp,optional"`
	DataChange              bool               `json:"dataChange" parquet:"dataChange"`
	ExtendedFileMetadata    bool               `json:"extendedFileMetadata,omitempty" parquet:"extendedFileMetadata,optional"`
	PartitionValues         map[string]*string `json:"partitionValues,omitzero" parquet:"partitionValues"`
	Size                    *int64             `json:"size,omitempty" parquet:"size"`
	DeletionVector          *DeletionVector    `json:"deletionVector,omitempty" parquet:"deletionVector"`
	BaseRowID               *int64             `json:"baseRowId,omitempty" parquet:"baseRowId"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty" parquet:"defaultRowCommitVersion"`
}

// ID identifies the file together with its deletion vector.
func (a Add) ID() string { return fileID(a.Path, a.DeletionVector) }

// ID is that of the Add which it removes.
func (r Remove) ID() string { return fileID(r.Path, r.DeletionVector) }

func fileID(uri string, dv *DeletionVector) string {
	// Writers differ in what they escape, so one file has several spellings.
	id := unescape(uri)
	if dv != nil {
		id += "\x00" + dv.StorageType + dv.PathOrInlineDv
		if dv.Offset != nil {
			id += "@" + strconv.Itoa(int(*dv.Offset))
		}
	}
	return id
}

// FileName is the last element of an action's path.
func FileName(uri string) string { return path.Base(unescape(uri)) }

// keyOf returns a file's key in the table's store. A file outside the table, as a shallow clone has them, has none.
func keyOf(data storage.Store, uri string) (string, error) {
	key := unescape(uri)
	if !strings.HasPrefix(uri, "/") && !strings.Contains(uri, ":/") {
		return key, nil
	}
	if rest, ok := strings.CutPrefix(withoutScheme(key), withoutScheme(data.URL(""))); ok {
		return rest, nil
	}
	return key, refusal.Errorf("the table's file %s lies outside %s, where Silt does not read", key, data.URL(""))
}

// withoutScheme makes file:/a, file:///a and /a equal, and likewise s3://b and s3a://b.
func withoutScheme(location string) string {
	if _, rest, ok := strings.Cut(location, ":/"); ok {
		location = rest
	}
	return strings.TrimLeft(location, "/")
}

func unescape(uri string) string {
	if key, err := url.PathUnescape(uri); err == nil {
		return key
	}
	return uri
}

// PathOf is the URI by which the log names a key.
func PathOf(key string) string {
	// A colon in the first folder would make it read as a scheme.
	return strings.ReplaceAll((&url.URL{Path: key}).EscapedPath(), ":", "%3A")
}
