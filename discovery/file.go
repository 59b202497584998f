// Package discovery names the files that arrive in a source. It knows nothing of what is in them.
package discovery

import "time"

// File is one version of one source object.
type File struct {
	// URL is the file's identity, however it was found.
	URL string
	// Key is its name in the source's store, whose root is the folder above any glob.
	Key      string
	Version  string
	Size     int64
	Modified time.Time
	// Announced reports that the file is known only from a bucket's event, so Modified is the event's time, not exactly the object's.
	Announced bool
	// Digest and Quiet are copied from storage.Object. They are set only by a listing or a Stat, not by an event.
	Digest string
	Quiet  time.Duration
}
