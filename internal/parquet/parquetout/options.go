// Package parquetout writes column batches as Parquet files with Delta's statistics.
//
// An Encoder turns batches into one row group's pages on one goroutine; a File
// takes finished row groups from any number of encoders.
package parquetout

import (
	"strconv"
	"strings"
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
}

// OptionsFor follows a Delta table's properties. codec, if not empty, overrides the table's.
func OptionsFor(tableProperties map[string]string, codec string, wholeStats ...string) Options {
	o := Options{
		Codec:            codec,
		ClassicEncodings: strings.HasPrefix(tableProperties["delta.parquet.format.version"], "1."),
		Stats:            StatsOptions{Leading: defaultIndexedColumns, StringPrefix: defaultStringPrefix, Whole: wholeStats},
	}
	// The table's codec is a preference, so one that Silt does not write is no error.
	if preferred := tableProperties["delta.parquet.compression.codec"]; codec == "" {
		if _, err := codecNamed(preferred); err == nil {
			o.Codec = preferred
		}
	}
	if n, err := strconv.Atoi(tableProperties["delta.dataSkippingNumIndexedCols"]); err == nil {
		o.Stats.Leading = n
	}
	if n, err := strconv.Atoi(tableProperties["delta.dataSkippingStringPrefixLength"]); err == nil && n > 0 {
		o.Stats.StringPrefix = min(n, longestWholeBound)
	}
	if list := tableProperties["delta.dataSkippingStatsColumns"]; list != "" {
		o.Stats.Leading, o.Stats.Columns = 0, splitColumns(list)
	}
	return o
}

// splitColumns reads a comma-separated list of paths whose parts may be in backticks.
func splitColumns(list string) []string {
	var quoted bool
	names := strings.FieldsFunc(list, func(r rune) bool {
		quoted = quoted != (r == '`')
		return r == ',' && !quoted
	})
	for i, name := range names {
		names[i] = strings.NewReplacer("``", "`", "`", "").Replace(strings.TrimSpace(name))
	}
	return names
}
