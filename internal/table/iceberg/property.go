package iceberg

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/table"
)

// Silt's own properties. Unlike a version's summary, they outlive another engine's expiry of that version.
const (
	ownPrefix                   = "silt."
	manifestSuffix, stateSuffix = ".manifest", ".checkpointLocation"
	keyedProperty               = "silt.keyedBy"
	notesProperty               = "silt.columns"
	rollbacksProperty           = "silt.rollbacks"
	// formatProperty covers these, and the records of removed files. ownFormat is the newest that this release reads.
	formatProperty, ownFormat = "silt.format", 1
)

// Iceberg's properties.
const (
	codecProperty       = "write.parquet.compression-codec"
	metricsProperty     = "write.metadata.metrics.default"
	columnMetricsPrefix = "write.metadata.metrics.column."
	deleteOldMetadata   = "write.metadata.delete-after-commit.enabled"
	previousVersionsMax = "write.metadata.previous-versions-max"
	maxAgeProperty      = "history.expire.max-snapshot-age-ms"
	minVersionsProperty = "history.expire.min-snapshots-to-keep"
)

const (
	dataDir = "data/"
	// ownDir keeps the manifests out of the folder that is listed to find the newest metadata.
	ownDir = metadataDir + "silt/"

	defaultRetention = 5 * 24 * time.Hour
	// orphanAge is the least that Spark's remove_orphan_files accepts. Its default is three days.
	orphanAge = 24 * time.Hour
	// forever is longer than any table is old, and short enough to calculate with.
	forever = 100 * 365 * 24 * time.Hour
)

// newProperties are a new table's. Left to itself a catalog would choose zstd, and keep every metadata file.
func newProperties() map[string]string {
	return map[string]string{codecProperty: "snappy", deleteOldMetadata: "true", previousVersionsMax: "10"}
}

func (d *document) enabled(property string) bool {
	return strings.EqualFold(d.Properties[property], "true")
}

func (d *document) disabled(property string) bool {
	return strings.EqualFold(d.Properties[property], "false")
}

func (d *document) count(property string, fallback int64) int64 {
	if n, err := strconv.ParseInt(d.Properties[property], 10, 64); err == nil && n >= 0 {
		return n
	}
	return fallback
}

func (d *document) previousVersions() int { return int(max(1, d.count(previousVersionsMax, 100))) }

// retention is how long an old version stays.
func (d *document) retention() time.Duration {
	millis := d.count(maxAgeProperty, defaultRetention.Milliseconds())
	if own := d.Refs[mainBranch].MaxAge; own != nil {
		millis = *own
	}
	return time.Duration(min(millis, forever.Milliseconds())) * time.Millisecond
}

// rollbacks counts the times that the current version was found not to be the newest. Each of Silt's commits stores the count.
func (d *document) rollbacks() int64 {
	n := d.count(rollbacksProperty, 0)
	if v := d.current(); v == nil && d.LastSequence > 0 || v != nil && v.Sequence < d.LastSequence {
		n++
	}
	return n
}

func (d *document) pipelines() (all []table.Pipeline, manifests map[string]table.ManifestID) {
	manifests = map[string]table.ManifestID{}
	for property := range d.Properties {
		rest, own := strings.CutPrefix(property, ownPrefix)
		if name, isPipeline := strings.CutSuffix(rest, manifestSuffix); own && isPipeline {
			// One that is damaged names no manifest, and so stops the pipeline (rule 9).
			manifests[name] = table.ManifestID(d.count(property, -1))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		all = append(all, table.Pipeline{Name: name, StateLocation: d.Properties[ownPrefix+name+stateSuffix]})
	}
	return all, manifests
}

// encoding keeps to Parquet 1.0, since Spark's reader of Iceberg before 1.11 fails on the later encodings.
func (d *document) encoding() table.Encoding {
	e := table.Encoding{
		Codec: strings.Replace(strings.ToLower(d.Properties[codecProperty]), "uncompressed", "none", 1), Classic: true,
		ExactStats: true, NarrowDecimals: true, KeepsPartitionColumns: true, DataFolder: dataDir, LogFolder: ownDir,
	}
	mode := strings.ToLower(d.Properties[metricsProperty])
	if length, cut := strings.CutPrefix(mode, "truncate("); cut {
		e.StatsPrefix, _ = strconv.Atoi(strings.TrimSuffix(length, ")"))
	} else if !hasBounds(mode) {
		e.StatsLeading = new(0)
	}
	for _, property := range slices.Sorted(maps.Keys(d.Properties)) {
		if column, ok := strings.CutPrefix(property, columnMetricsPrefix); ok && hasBounds(d.Properties[property]) {
			e.StatsColumns = append(e.StatsColumns, column)
		}
	}
	return e
}

func hasBounds(metricsMode string) bool {
	return !strings.EqualFold(metricsMode, "none") && !strings.EqualFold(metricsMode, "counts")
}
