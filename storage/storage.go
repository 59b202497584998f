// Package storage is the one view that Silt has of a bucket or a folder.
//
// A missing object is fs.ErrNotExist, and a Create of a key that exists is fs.ErrExist. Both are returned
// only when the store itself says so, never for a request that failed or was denied. A denied one is fs.ErrPermission.
package storage

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// ErrChanged reports that an object is no longer at the version asked for.
var ErrChanged = errors.New("the object has changed")

// ErrLocked reports an object that exists, but that no request can read until its owner acts:
// it is in an archive tier, or is encrypted with a key that its writer kept.
var ErrLocked = errors.New("the object is archived, or encrypted with its writer's own key")

// ErrNoAnswer reports a request that was given up because the store hung or was out of reach.
var ErrNoAnswer = errors.New("no answer")

// Object describes one stored object, or a folder in a shallow listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	// Version changes whenever the content does, and is spelled the same in a
	// listing, a Stat and a bucket event.
	Version string
	Folder  bool
	// Quiet is how long the object must go unchanged before it can be taken for finished.
	// It is zero where an object appears whole or not at all.
	Quiet time.Duration
	// Digest identifies the content, if the store has such a value. Unlike Version, it never changes with the metadata alone.
	Digest string
	// Link is set, by List alone, for a local file or folder that is reached through a link.
	Link *Link
}

// Link says where a local file or folder really is.
type Link struct {
	// Target is its URL with every link resolved. A folder's ends in "/".
	Target string
	// Made is when the link was made. It is zero for an object that is no link itself, but is inside a linked folder.
	Made time.Time
}

// Range selects what Open reads. The zero value is the whole current object.
type Range struct {
	// Version, if set, makes the read fail with ErrChanged if the object has another version, or gets one during the read.
	Version string
	Offset  int64
	// Length of zero reads to the end.
	Length int64
}

// Query selects what List yields.
type Query struct {
	Prefix string
	// After, if set, leaves out keys up to and including it.
	After string
	// Shallow stops at the next "/" and yields each folder once, its key ending in "/".
	Shallow bool
}

// Writer streams one object, which appears whole on Close or not at all.
type Writer interface {
	io.WriteCloser
	// Abort discards the object. After Close it does nothing.
	Abort()
}

// Store holds objects under "/"-separated keys, relative to its root. It is safe for concurrent use.
type Store interface {
	// URL is the canonical location of a key: no parameters, no credentials, no escaping.
	URL(key string) string
	Stat(ctx context.Context, key string) (Object, error)
	Open(ctx context.Context, key string, r Range) (io.ReadCloser, error)
	// List yields objects in the byte order of their keys.
	List(ctx context.Context, q Query) iter.Seq2[Object, error]
	// Create writes durably, and only if the key is absent.
	Create(ctx context.Context, key string, data []byte) error
	// NewWriter replaces whatever is at the key.
	NewWriter(ctx context.Context, key string) (Writer, error)
	// Delete of an absent key is no error. If a version is given and the object has another, it fails with ErrChanged.
	Delete(ctx context.Context, key, version string) error
}
