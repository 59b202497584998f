package catalog

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

// Place reconciles where the user says a table is with where its catalog says it is.
type Place struct {
	name  Name
	typed *stores.Location
}

// NewPlace reads the Location of a Config.
func NewPlace(c Config) (Place, error) {
	if c.Location == "" {
		return Place{name: c.Name}, nil
	}
	l, err := stores.ParseLocation(c.Location)
	if err != nil {
		return Place{}, refusal.Errorf("--table-location: %w", err)
	}
	return Place{c.Name, new(l.Folder())}, nil
}

// Typed returns the user's location, if there is one. Its Params are the caller's to change.
func (p Place) Typed() (stores.Location, bool) {
	if p.typed == nil {
		return stores.Location{}, false
	}
	l := *p.typed
	l.Params = url.Values{}
	maps.Copy(l.Params, p.typed.Params)
	return l, true
}

var azureDomains = []string{"core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn", "fabric.microsoft.com"}

// Listed returns the location that a catalog lists for the table. It must be the user's, if there is one, and then has its parameters.
func (p Place) Listed(raw string) (stores.Location, error) {
	l, err := parseListed(raw)
	if err != nil {
		return l, refusal.Errorf("the catalog's location for %s can't be used: %w", p.name, err)
	}
	typed, given := p.Typed()
	switch {
	// The host would get the environment's token for all of Azure Storage.
	case !given && l.Scheme == stores.Azure && !slices.Contains(azureDomains, l.Domain):
		return stores.Location{}, refusal.Errorf("the catalog has %s at %s, which is not in one of Azure's clouds: if that is right, give it as --table-location", p.name, Spell(l))
	case !given:
		return l, nil
	case typed.URL() != l.URL():
		return stores.Location{}, refusal.Errorf("the catalog has %s at %s, but --table-location is %s: leave it out or correct it, or use another name", p.name, Spell(l), Spell(typed))
	}
	return typed, nil
}

// Same refuses a catalog's entry for files other than those that are being loaded into.
func (p Place) Same(raw string, used stores.Location) error {
	l, err := p.Listed(raw)
	if err == nil && l.URL() != used.URL() {
		return refusal.Errorf("the catalog now has %s at %s, but the rows go to %s: start again to follow the catalog, or correct its entry", p.name, Spell(l), Spell(used))
	}
	return err
}

// Nowhere is the error for a missing table that has no place to be made in. It is a refusal, and fs.ErrNotExist.
func (p Place) Nowhere(why string) error {
	return refusal.Errorf("%w, and %s: to make the table, give --table-location", Missing(p.name), why)
}

func parseListed(raw string) (stores.Location, error) {
	// Hadoop writes file:/x and s3n://.
	if rest, ok := strings.CutPrefix(raw, "file:/"); ok && !strings.HasPrefix(rest, "/") {
		raw = "file:///" + rest
	} else if rest, ok := strings.CutPrefix(raw, "s3n://"); ok {
		raw = "s3://" + rest
	}
	if _, params := stores.CutParams(raw); params != "" {
		// Parameters choose an endpoint and a profile, which are not for whoever can edit the catalog to choose.
		return stores.Location{}, errors.New("it has URL parameters. Remove them there, and give them in --table-location")
	} else if !stores.IsURL(raw) && !path.IsAbs(raw) {
		return stores.Location{}, errors.New("it is neither a URL nor an absolute path. Correct the catalog's entry")
	}
	l, err := stores.ParseLocation(raw)
	l.Params = url.Values{}
	return l.Folder(), err
}

// Spell writes a location as catalogs list it: with no parameters, and no "/" at its end.
func Spell(l stores.Location) string { return strings.TrimSuffix(l.URL(), "/") }

// Missing is the error for a table that the catalog says it does not have. It is fs.ErrNotExist.
func Missing(name Name) error { return missing(name.String()) }

type missing string

func (m missing) Error() string { return "the catalog has no table " + string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }
