package wiring

import (
	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// filter is the options' choice among a source's objects, but for the glob in SOURCE.
// The path pattern is checked here, since package options is below the one that reads dates.
func (p *Pipeline) filter() (discovery.Filter, error) {
	files := p.Options.Files
	filter := discovery.Filter{
		NameGlob: files.PathGlobFilter, ExcludeGlobs: files.ExcludeGlobs, Marker: files.WaitFor,
		ModifiedAfter: files.ModifiedAfter, ModifiedBefore: files.ModifiedBefore, HeedEmpty: files.OnOverwrite == options.OverwriteReplace,
	}
	for _, own := range append([]storage.Store{p.Data, p.State, p.Schemas, p.BadRecords, p.MoveTo}, p.reserved...) {
		if own != nil {
			filter.Reserved = append(filter.Reserved, own)
		}
	}
	if l, err := stores.ParseLocation(p.Options.State.TableLocation); err == nil {
		filter.Reserved = append(filter.Reserved, reservedFolder{url: l.Folder().URL()})
	}
	if filter.Pattern = p.pattern; p.pattern == nil && files.PathPattern != "" {
		pattern, err := pathpattern.Parse(files.PathPattern)
		if err != nil {
			return filter, options.Usagef("--path-pattern %q: %w", files.PathPattern, err)
		}
		filter.Pattern = pattern
	}
	return filter, nil
}
