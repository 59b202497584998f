package pipelines

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
)

// Entry is one source, and the table or tables that it feeds. It never changes.
type Entry struct {
	Name string
	// Source and Root are absolute, and may hold secrets. Root is the table or, if the entry is routed, the folder above its tables.
	// With a catalog it is a name: see named.go. Typed is TABLE as it was given.
	Source, Root, Typed string
	Options             options.Options
	// Reserved are the folders below this entry's source that the others write to, which hold no input.
	Reserved []string

	line int
	// sourceURL and rootURL are the URLs of the folders of Source and Root.
	sourceURL, rootURL string
	// pattern is nil without --path-pattern, and template unless the entry is routed.
	pattern  *pathpattern.Pattern
	template *template
	// areas are the folders that a routed table must keep clear of.
	areas []area
}

// Table is one table of an entry.
type Table struct {
	// Route tells an entry's tables apart. It is empty for an entry that is not routed.
	Route Route
	// Location is as silt load would be given it, with any secrets, and URL is that of its folder.
	Location, URL string
	// Options are those with which silt load would load this table alone.
	Options options.Options
	// Pattern, if set, takes the place of the options' --path-pattern in choosing files.
	Pattern discovery.KeyPattern
}

// Routes reports whether a TABLE uses a capture of --path-pattern. If there is no such capture, its braces are only characters.
func Routes(table string, o options.Options) bool {
	pattern, err := pathpattern.Parse(o.Files.PathPattern)
	return err == nil && len(pattern.Columns()) > 0 && HasCapture(table)
}

// HasCapture reports whether a TABLE has a name in braces.
func HasCapture(table string) bool { return capturePattern.MatchString(table) }

// One returns the file that a command's SOURCE, TABLE and options amount to.
func One(source, table string, o options.Options) (*File, error) {
	e := &Entry{Name: o.State.Pipeline, Source: absolute(source), Options: o}
	if err := e.setSource(); err != nil {
		return nil, options.Usagef("source: %w", err)
	}
	if err := e.setTable(table, absolute); err != nil {
		return nil, options.Usagef("table: %w", err)
	}
	e.keepStateOutside()
	e.areas = areasOf(e)
	return &File{Entries: []*Entry{e}}, nil
}

func (e *Entry) setSource() error {
	l, err := stores.ParseLocation(e.Source)
	e.sourceURL = l.URL()
	return err
}

func (e *Entry) setTable(table string, resolve func(string) string) (err error) {
	if given := e.Options.Files.PathPattern; given != "" {
		if e.pattern, err = pathpattern.Parse(given); err != nil {
			return fmt.Errorf("--path-pattern %q: %w", given, err)
		}
	}
	if e.Typed = table; HasCapture(table) {
		if table, e.template, err = parseTemplate(table, e.pattern); err != nil {
			return err
		}
	}
	if len(e.Options.Keyed.KeysByTable) > 0 && !e.Routed() {
		return errors.New("--keys names the keys of several tables, and this is one: give just its columns, or put a capture such as {table} in it")
	}
	if e.Named() {
		return e.setName(e.Typed)
	}
	e.Root = resolve(table)
	l, err := stores.ParseLocation(e.Root)
	if e.rootURL = l.Folder().URL(); err == nil && e.rootURL == e.sourceURL {
		return fmt.Errorf("%s is the source, and Silt would also write there: give the table a folder of its own, which may be below the source", e.rootURL)
	}
	return err
}

// separateState gives the entry a folder of its own below a checkpoint or schema location that it has only inherited:
// PIPELINE/BUCKET/PATH, or for a table below the file's own folder, PIPELINE/PATH from there. The entry's name plays no part.
// Below an inherited --table-location, the folder is the table's name.
func (e *Entry) separateState(own options.Settings, fileFolder string) {
	table, beside := strings.CutPrefix(e.rootURL, fileFolder)
	if !beside || !strings.HasPrefix(fileFolder, string(stores.File)) {
		_, table, _ = strings.Cut(e.rootURL, "://")
	}
	folder := path.Join(e.Options.State.Pipeline, strings.ReplaceAll(table, ":", "")) // A drive's colon can't be in a name.
	for name, location := range map[string]*string{"checkpoint-location": &e.Options.State.CheckpointLocation, "schema-location": &e.Options.State.SchemaLocation} {
		if *location != "" && own[name] == "" {
			*location = stores.Below(*location, folder)
		}
	}
	if location := &e.Options.State.TableLocation; *location != "" && own["table-location"] == "" && !e.Routed() {
		*location = stores.Below(*location, path.Base(e.rootURL))
	}
	e.keepStateOutside()
}

// urlOf is for a location that is known to parse.
func urlOf(location string) string {
	l, _ := stores.ParseLocation(location)
	return l.Folder().URL()
}

// Routed reports whether the entry has a table for each value of some captures.
func (e *Entry) Routed() bool { return e.template != nil }

// SourceURL is what the URL of each of the source's files starts with, unless the source is one file.
func (e *Entry) SourceURL() string { return e.sourceURL }

// MayHave reports whether a file is in the entry's source, or is that source. A folder may also be above it.
func (e *Entry) MayHave(url string) bool {
	return strings.HasPrefix(url, e.sourceURL) || strings.HasPrefix(e.sourceURL, strings.TrimSuffix(url, "/")+"/")
}

// Uses reports whether the entry reads or writes a bucket, as stores.BucketURL spells that.
func (e *Entry) Uses(bucket string) bool {
	return slices.ContainsFunc(areasOf(e), func(a area) bool { return strings.HasPrefix(a.url, bucket+"/") })
}

// SourceKey is the same for entries whose sources one listing can serve.
func (e *Entry) SourceKey() string {
	_, params := stores.CutParams(e.Source)
	return e.sourceURL + params
}

// PublicSource is Source without secrets, as text that JSON can hold.
func (e *Entry) PublicSource() string {
	l, _ := stores.ParseLocation(e.Source)
	return spelling.Path(l.String())
}

// Captures is the part of TABLE below Root, such as {schema}/{table}. It is empty unless the entry is routed.
func (e *Entry) Captures() string {
	if !e.Routed() {
		return ""
	}
	return e.template.text
}

// URL is that of the entry's table. A routed entry's has its captures.
func (e *Entry) URL() string { return strings.TrimSuffix(e.rootURL+e.Captures(), "/") + "/" }

// StateRoot is the folder below which a routed entry's tables have their state, each in the Folder of its route.
func (e *Entry) StateRoot() string {
	return cmp.Or(e.Options.State.CheckpointLocation, e.Options.State.TableLocation, e.Root)
}

// Same reports whether two entries load the same files in the same way, so that a reload may leave one running.
func (e *Entry) Same(other *Entry) bool {
	essence := func(e Entry) Entry {
		e.line, e.Typed, e.pattern, e.template, e.areas = 0, "", nil, nil, nil
		return e
	}
	return e.URL() == other.URL() && reflect.DeepEqual(essence(*e), essence(*other))
}

// TableAt returns the table in a folder below Root. It is enough to report on, but has no Route to load by.
func (e *Entry) TableAt(folder string) Table {
	t := Table{Location: e.Root, URL: e.rootURL, Options: e.Options}
	if folder == "" {
		return t
	}
	if e.Named() {
		t.Location = folder
		t.URL, _ = e.nameURL(folder) // TableOf checks the name.
	} else {
		t.Location = stores.Below(e.Root, folder)
		t.URL = urlOf(t.Location)
	}
	state := &t.Options.State
	for _, location := range []*string{&state.TableLocation, &state.CheckpointLocation, &state.SchemaLocation, &t.Options.Format.BadRecordsPath} {
		if *location != "" {
			*location = stores.Below(*location, folder)
		}
	}
	return t
}
