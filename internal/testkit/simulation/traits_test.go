package simulation

import (
	"time"

	"github.com/silt/silt/internal/options"
)

// traits are what sets one world's pipeline apart, beside its options.
type traits struct {
	// largeFile is load.Config's.
	largeFile int
	// folders are those that source files land in.
	folders []string
	// mapsColumns has the other engine turn column mapping on, after which it can rename columns.
	mapsColumns bool
	// extendsLeases gives workers a lease so short that they must keep extending it.
	extendsLeases bool
}

const (
	zoneFolder   = "zone="
	shortLease   = 6 * time.Second
	endlessLease = 100 * 24 * time.Hour
)

func (w *world) chooseTraits() {
	o, random := &w.options, w.random
	o.Files.OnOverwrite = pick(random, options.OverwriteIgnore, options.OverwriteAppend, options.OverwriteReplace)
	o.Files.MaxFilesPerTrigger = pick(random, 1, 3, 100)
	o.Files.UseIncrementalListing = pick(random, "auto", "true")
	o.Files.CleanSource, o.Files.CleanSourceRetention = pick(random, "off", "off", "off", "delete"), time.Minute

	o.Format.Name = pick(random, "json", "json", "csv", "xml", "parquet")
	if o.Format.Name == "xml" {
		o.Format.RowTag = "row"
	}
	o.Service.Parallelism, w.largeFile = pick(random, 1, 2, 3), pick(random, 0, 120, 320)
	o.Schema.Evolution = pick(random, options.AddNewColumns, options.AddNewColumns, options.RescueNewColumns)

	// A file's rows lie in several shops, and in the one zone that its folder names.
	w.folders = []string{"a", "b"}
	switch by := pick(random, "", "", "shop", "zone"); by {
	case "zone":
		w.folders = []string{zoneFolder + "a", zoneFolder + "b"}
		fallthrough
	case "shop":
		if o.Schema.PartitionBy = []string{by}; w.iceberg != nil {
			o.Schema.PartitionBy = pick(random, []string{by}, []string{by, "bucket(2, id)"})
		}
	}
	w.mapsColumns = pick(random, true, true, false)
	if w.extendsLeases = pick(random, true, false); w.extendsLeases {
		o.Service.QueueLease = shortLease
	}
	if pick(random, true, false) {
		w.shapeRows()
	}
}
