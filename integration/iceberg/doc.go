// Package iceberg tests Iceberg tables with outside engines and the reference REST catalog.
package iceberg
