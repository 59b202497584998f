package options

import "strings"

// TableFormat is empty unless one is asked for.
type TableFormat string

// The table formats.
const (
	Delta   TableFormat = "delta"
	Iceberg TableFormat = "iceberg"
)

// hasIcebergCatalog goes by the start of the URL. Package catalog, which reads all of it, is above this one.
func (s State) hasIcebergCatalog() bool {
	return strings.HasPrefix(strings.ToLower(s.Catalog), "iceberg+")
}

// MakesIceberg reports whether a new table would be an Iceberg one.
func (s State) MakesIceberg() bool { return s.TableFormat == Iceberg || s.hasIcebergCatalog() }

func (s State) check() error {
	switch {
	case s.Catalog == "" && s.TableLocation != "":
		return Usagef("--table-location is for a table that --catalog knows by name. Without a catalog, give the location as TABLE")
	case s.hasIcebergCatalog() && s.TableFormat == Delta:
		return Usagef("--table-format delta: this --catalog has Iceberg tables. For Delta, use glue:// or unity+https://HOST")
	case s.Catalog != "" && !s.hasIcebergCatalog() && s.TableFormat == Iceberg:
		return Usagef("--table-format iceberg: this --catalog is for Delta tables. For Iceberg, give its REST endpoint, as iceberg+https://HOST/PATH")
	}
	return nil
}
