// Package parquetout writes column batches as Parquet files with Delta's statistics.
//
// An Encoder turns batches into one row group's pages on one goroutine; a File
// takes finished row groups from any number of encoders.
package parquetout

import (
	"cmp"

	"github.com/silt/silt/internal/table"
)

const (
	defaultIndexedColumns = 32
	defaultStringPrefix   = 32
)

// Options must be the same for a file and for the encoders that feed it.
type Options struct {
	// Codec is snappy (also if empty), zstd, gzip or none.
	Codec string
	// ClassicEncodings keeps to the plain and dictionary encodings of Parquet 1.0.
	ClassicEncodings bool
	// NarrowDecimals is the table.Encoding's.
	NarrowDecimals bool
	// WorkingMemory, if set, is about the most that an encoder holds besides its pages, however many columns it has.
	WorkingMemory int
	Stats         StatsOptions
}

// StatsOptions say which columns get Delta statistics. A column is named by its
// dotted path, logical or physical, and a struct stands for all its fields.
type StatsOptions struct {
	// Leading is how many columns are indexed, counted from the first; negative means all.
	Leading int
	// Columns are indexed as well.
	Columns []string
	// Whole columns are indexed, and their strings are not cut short.
	Whole []string
	// StringPrefix is the number of characters that a string's bound keeps.
	StringPrefix int
	// Exact is the table.Encoding's ExactStats.
	Exact bool
}

// OptionsFor follows what a table asks for. codec, if not empty, overrides the table's.
func OptionsFor(e table.Encoding, codec string, wholeStats ...string) Options {
	o := Options{Codec: codec, ClassicEncodings: e.Classic, NarrowDecimals: e.NarrowDecimals, Stats: StatsOptions{
		Leading: *cmp.Or(e.StatsLeading, new(defaultIndexedColumns)), Columns: e.StatsColumns, StringPrefix: defaultStringPrefix, Whole: wholeStats, Exact: e.ExactStats,
	}}
	// The table's codec is a preference, so one that Silt does not write is no error.
	if _, err := codecNamed(e.Codec); codec == "" && err == nil {
		o.Codec = e.Codec
	}
	if e.StatsPrefix > 0 {
		o.Stats.StringPrefix = min(e.StatsPrefix, longestWholeBound)
	}
	return o
}
