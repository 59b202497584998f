package pipelines

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// This file keeps entries out of each other's folders, and a routed table out of all of them.

// area is a folder that an entry reads or writes.
type area struct {
	url string
	// what is its part, and owner the entry's name.
	what, owner string
}

// holds reports whether one folder is another, or above it. It ignores case, as some disks do.
func holds(outer, inner string) bool {
	return len(inner) >= len(outer) && strings.EqualFold(inner[:len(outer)], outer)
}

func areasOf(e *Entry) []area {
	areas := []area{{e.sourceURL, "source", e.Name}, {e.rootURL, "table", e.Name}}
	o := e.Options
	for _, named := range [][2]string{
		{"table-location", o.State.TableLocation}, {"checkpoint-location", o.State.CheckpointLocation}, {"schema-location", o.State.SchemaLocation},
		{"bad-records-path", o.Format.BadRecordsPath}, {"clean-source-move-destination", o.Files.CleanSourceMoveTo},
	} {
		if named[1] != "" {
			areas = append(areas, area{urlOf(named[1]), named[0], e.Name})
		}
	}
	return areas
}

// checkClear refuses a routed table that is in an area, or holds one. An area that holds all of Root is there by the user's choice.
func (e *Entry) checkClear(url string) error {
	for _, a := range e.areas {
		if (holds(a.url, url) || holds(url, a.url)) && !strings.HasPrefix(e.rootURL, a.url) {
			return fmt.Errorf("it would share a folder with the %s of the entry %s", a.what, a.owner)
		}
	}
	return nil
}

// checkApart refuses entries that would get in each other's way, and tells each of the others' folders.
func (r *reader) checkApart(entries []*Entry) error {
	var areas []area
	states := map[[2]string]*Entry{}
	for i, e := range entries {
		own := areasOf(e)
		areas = append(areas, own...)
		for _, a := range own {
			if other := states[[2]string{a.what, a.url}]; other != nil && !e.sharesLedger(other) {
				return r.errorAt(e.line, "%s has the %s of %s: give each its own, or put it under defaults, which gives each a folder below it", e.Name, a.what, other.Name)
			} else if a.isState() {
				states[[2]string{a.what, a.url}] = e
			}
		}
		for _, earlier := range entries[:i] {
			if why := cmp.Or(e.clash(earlier), earlier.clash(e)); why != "" {
				return r.errorAt(e.line, "%s (line %d) and %s %s", earlier.Name, earlier.line, e.Name, why)
			}
		}
	}
	for _, e := range entries {
		e.areas = areas
		for _, a := range areas {
			if a.what != "source" && a.owner != e.Name && a.url != e.sourceURL && strings.HasPrefix(a.url, e.sourceURL) {
				e.Reserved = append(e.Reserved, a.url)
			}
		}
		slices.Sort(e.Reserved)
		e.Reserved = slices.Compact(e.Reserved)
	}
	return nil
}

func (a area) isState() bool { return a.what == "checkpoint-location" || a.what == "schema-location" }

func (e *Entry) sharesLedger(other *Entry) bool {
	return e.rootURL == other.rootURL && e.Options.State.Pipeline == other.Options.State.Pipeline
}

// clash says why two entries can't both run, or nothing.
func (e *Entry) clash(other *Entry) string {
	own, others := e.Options.Files, other.Options.Files
	switch {
	case e.sharesSecret(other):
		return "would send one secret to two catalogs: give each entry its own, as in catalog-token: ${ITS_TOKEN}, and set no SILT_CATALOG_TOKEN or SILT_CATALOG_CREDENTIAL"
	case e.sharesLocation(other):
		return "would make two tables in one folder: give each its own table-location"
	case e.Routed() && !other.Routed() && strings.HasPrefix(e.rootURL, other.rootURL):
		return "would make tables inside a table: give them separate folders"
	case e.rootURL != other.rootURL:
	case e.Routed() && other.Routed() && strings.Count(e.template.text, "/") != strings.Count(other.template.text, "/"):
		return "make tables at different depths of one folder, so one could be inside another: give them separate folders"
	case e.sharesLedger(other) && e.URL() == other.URL() && e.Source == other.Source && own.PathGlobFilter == others.PathGlobFilter && own.PathPattern == others.PathPattern:
		return "load the same files into one table under one ledger, so each file would be read by either: remove one, or give one a pipeline of its own"
	}
	return ""
}
