package feeds

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
)

const (
	// HeadBytes is how much of a file it is recognized by. Debezium's schema of a wide table comes before the first event.
	HeadBytes = 256 << 10
	// enoughBytes is a size at which a file surely has rows. Some services write empty files while nothing happens.
	enoughBytes = 4 << 10
)

// Survey keeps one file of a listing for each feed whose names it has.
type Survey struct {
	feeds   []feed
	samples []sample
}

// sample is the file by which a feed is judged.
type sample struct {
	discovery.File
	// folder holds one table's files, and stem is what their names start with. Either may be empty.
	folder, stem string
	head         string
}

// NewSurvey returns one that has seen no file.
func NewSurvey() *Survey {
	feeds := table()
	return &Survey{feeds, make([]sample, len(feeds))}
}

// Add notes a file by its name. A small sample gives way to a larger file of the same table.
func (s *Survey) Add(file discovery.File) {
	for i, f := range s.feeds {
		kept := &s.samples[i]
		if kept.Size >= min(enoughBytes, file.Size) {
			continue
		}
		groups := f.fileName.FindStringSubmatch(path.Base(file.Key))
		if groups == nil {
			continue
		}
		found := sample{File: file, folder: tableFolder(file.Key), stem: strings.Join(groups[1:], "")}
		if kept.Key == "" || found.folder == kept.folder && found.stem == kept.stem {
			*kept = found
		}
	}
}

// tableFolder is a key's folder, with its slash, less the dates, numbers and key=value folders at its end.
func tableFolder(key string) string {
	folder, _ := path.Split(key)
	for folder != "" {
		above, name := path.Split(strings.TrimSuffix(folder, "/"))
		if strings.ContainsFunc(name, unicode.IsLetter) && !strings.Contains(name, "=") {
			break
		}
		folder = above
	}
	return folder
}

// Probe reads a source's files.
type Probe interface {
	// Head returns up to HeadBytes of a file, decompressed, or nothing if it can't be read.
	Head(discovery.File) []byte
	// Try reports whether the options take the file and make good rows of it, and returns their columns.
	Try(discovery.File, options.Options) (columns []string, loads bool)
}

// Match is a feed that a source has.
type Match struct {
	Name, Title string
	// Options are the user's, with the feed's added.
	Options options.Options
	// Advice says what the options lack because the files don't tell. It may be empty.
	Advice string
}

// Matches returns the feeds that the given options do not handle, each with options that were tried on one of its files.
func (s *Survey) Matches(given options.Options, probe Probe) (matches []Match) {
	for i, f := range s.feeds {
		sample := s.samples[i]
		if sample.Key == "" || f.isHandled(given) {
			continue
		}
		sample.head = string(probe.Head(sample.File))
		for _, r := range f.recipes(sample) {
			o, compatible := r.addedTo(given)
			if !compatible {
				continue
			}
			if columns, loads := probe.Try(sample.File, o); loads && (r.column == "" || slices.Contains(columns, r.column)) {
				matches = append(matches, Match{f.name, f.title, o, strings.TrimSpace(r.advice + protectionAdvice(given))})
				break
			}
		}
	}
	for i := range matches {
		matches[i].chooseFilter(given.Files.PathGlobFilter, len(matches) > 1)
	}
	return matches
}

func (f feed) isHandled(given options.Options) bool {
	// These say what a row is, whatever the feed.
	if given.Schema.Pinned != "" || given.Schema.SingleVariantColumn != "" || given.Format.Name == "text" || given.Format.Name == "binaryFile" {
		return true
	}
	stored := given.Stored()
	return slices.ContainsFunc(f.handledBy, func(name string) bool { return stored[name] != "" })
}

// protectionAdvice is needed because a recipe can change a field's path, as --records-path does.
func protectionAdvice(given options.Options) string {
	if len(given.Schema.ExcludeColumns)+len(given.Schema.HashColumns) == 0 {
		return ""
	}
	return " Fields may have other names under these options, so first run this as silt plan, and check that the protected ones are still hidden."
}
