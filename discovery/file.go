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
	// Announced reports that Modified is the time of a bucket's event, which is only near the object's own.
	Announced bool
	// Digest and Quiet are the object's, and are known only from a listing or a Stat.
	Digest string
	Quiet  time.Duration
}
