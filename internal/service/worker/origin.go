package worker

import (
	"context"
	"strings"

	"github.com/silt/silt/internal/table"
)

// storeOptions commits this run's options if they differ from the stored ones, which other commands use. A batch stores them too,
// but there may be none.
func (w *worker) storeOptions(ctx context.Context) error {
	return w.Table.Transact(ctx, table.Drop, func(tx *table.Transaction) (err error) {
		if w.own.Outdates(tx.Head.Manifest.Sources) {
			_, err = tx.Commit(ctx, table.Amend{Operation: "SET OPTIONS", Sources: w.own.Record("")})
		}
		return err
	})
}

// warnIfOutdated tells, once, of a process that has started since this one and reads values in another way.
func (w *worker) warnIfOutdated(head *table.Head) {
	if names := w.own.OverruledIn(head.Manifest.Sources); len(names) > 0 && !w.warnedOutdated {
		w.warnedOutdated = true
		w.Log.Warn("A process that started later reads this source with other options, which are the ones that stay stored. Restart this one with them.",
			"options", "--"+strings.Join(names, ", --"))
	}
}
