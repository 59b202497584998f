package notifier

import (
	"log/slog"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/table"
)

// WarnOfStrays tells of files that are passed over because their names are not of the source's format.
func WarnOfStrays(log *slog.Logger, urls []string) {
	if len(urls) > 0 {
		log.Warn("Some files are passed over, because their names do not have the extension of the source's format. "+
			"To read every file one way: --format. To leave these out with no warning: --path-glob-filter.", "files", len(urls), "first", urls[0])
	}
}

// strayAt returns the test for such a file, by what a head knows of the source's format.
func (n *Notifier) strayAt(head *table.Head) func(discovery.File) bool {
	if n.Stray == nil {
		return func(discovery.File) bool { return false }
	}
	return n.Stray(head)
}

// mostStraysNamed bounds the memory that keeps each listing from warning of the same files.
const mostStraysNamed = 100_000

// warnOfNewStrays tells of those of a listing's strays that no listing since the last full one has met.
func (n *Notifier) warnOfNewStrays(s *survey) {
	var fresh []string
	for _, url := range s.strays {
		if !n.straysNamed[url] {
			fresh = append(fresh, url)
		}
	}
	WarnOfStrays(n.Log, fresh)
	if s.After == "" {
		n.straysNamed = map[string]bool{}
	}
	for _, url := range s.strays {
		n.straysNamed[url] = true
	}
}
