package batch

import (
	"fmt"
	"strings"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
)

// TooManyPartitionsError refuses a batch whose rows fall in more partitions than one batch may write. A smaller batch may succeed.
type TooManyPartitionsError struct {
	Limit int

	// flag sets the limit.
	flag, where string
	columns     []string
	tableExists bool
}

func (e *TooManyPartitionsError) Error() string {
	remedy := "Give --partition-by a coarser column, such as a date in place of a timestamp or an id, or leave it out"
	if e.tableExists {
		remedy = "A new table could be partitioned by a coarser column, such as a date in place of a timestamp or an id"
	}
	return fmt.Sprintf("too many partitions: %s has more than %d values of %s, and each would take a file of its own. %s. If so many are meant, raise %s",
		e.where, e.Limit, strings.Join(e.columns, ", "), remedy, e.flag)
}

// mostPartitions returns how many partitions a batch may write, and the flag that sets that limit. It is --max-partitions,
// or less if a commit has no memory to list so many data files, whose statistics take most of it.
func (b *batch) mostPartitions() (limit int, flag string) {
	const perFile, perColumn, indexedColumns = 2 << 10, 256, 32
	fit := int(b.config.Pool.CommitBytes) / (perFile + perColumn*min(b.layout.table.LeafCount(), indexedColumns))
	if asked := b.config.Options.Service.MaxPartitions; asked <= fit {
		return asked, "--max-partitions"
	}
	return fit, "--memory-limit"
}

// refusePartitions returns the refusal for a pass that met too many partitions. But if the batch is one file and the table exists,
// it makes the file Stuck and returns nil, so that other files load. With no table yet, --partition-by can still be changed.
func (b *batch) refusePartitions() error {
	e := &TooManyPartitionsError{where: "the batch", columns: b.layout.partitionBy, tableExists: b.request.Table.Schema != ""}
	e.Limit, e.flag = b.mostPartitions()
	lone := len(b.request.Files) == 1
	if lone {
		e.where = b.files[0].URL
	}
	err := refusal.Of(options.Usagef("%w", e))
	if !lone || !e.tableExists {
		return err
	}
	b.files[0].done, b.files[0].Reading = true, decode.Reading{Status: decode.Stuck, Err: err}
	return nil
}
