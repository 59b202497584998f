package column

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	regionName = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+-]{1,20}(/[A-Z][A-Za-z0-9_+-]{1,20}){0,2}$`)
	// regions remembers what names have meant, because looking for one reads files.
	regions sync.Map
	// misses counts the remembered names that meant nothing, of which data can have any number.
	misses atomic.Int64
)

// LoadRegion finds a zone that a value names, such as Europe/Paris, or returns nil. Go takes any file of the
// zone database, such as the machine's own localtime, by any of its paths. This takes only a zone's name.
func LoadRegion(name string) *time.Location {
	if region, found := regions.Load(name); found {
		return region.(*time.Location)
	}
	if name == "Local" || name == "Factory" || !regionName.MatchString(name) {
		return nil
	}
	name = strings.Clone(name) // It may be a view of a batch.
	region, err := time.LoadLocation(name)
	if err == nil || misses.Add(1) < 1000 {
		regions.Store(name, region)
	}
	return region
}
