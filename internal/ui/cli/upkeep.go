package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
)

func compactCommand() command {
	var dryRun bool
	return command{
		use: "compact TABLE", section: upkeep,
		short:   "Join small data files into large ones",
		long:    "Join small data files into large ones, which are quicker to read. The rows stay as they are.\nIt is safe beside running workers, which also do it by themselves.",
		example: "silt compact ./orders\nsilt compact s3://lake/orders --target-file-size 256m --dry-run",
		options: append([]options.Group{options.GroupResources}, stateOptions...),
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&dryRun, "dry-run", false, "Count what would be joined, and change nothing")
		},
		run: func(ctx context.Context, in *invocation) error {
			p, err := in.openStored(ctx)
			if err != nil {
				return err
			}
			r, err := compact.Run(ctx, p.Mending(dryRun).Rewriter)
			if err != nil && r.FilesRemoved == 0 {
				return err
			}
			return errors.Join(err, in.print(r, func(p *display.Printer) {
				if r.FilesRemoved == 0 {
					p.Linef("There are no small files to join.")
					return
				}
				p.Linef("%s %s (%s) into %s.", tense(dryRun, "Joined", "Would join"), display.Count(r.FilesRemoved, "file"),
					display.Bytes(r.BytesRemoved), display.Number(r.FilesAdded))
			}))
		},
	}
}

func vacuumCommand() command {
	var dryRun bool
	var retention durationFlag
	return command{
		use: "vacuum TABLE", section: upkeep,
		short: "Delete data, state and log files that are no longer needed",
		long: "Delete the data files that were removed from the table longer ago than its retention, what abandoned batches\n" +
			"left behind, and old state and log files. It is safe beside running workers, which also do it daily.\n" +
			"With the data files of an unload or a dropped column, it deletes the log before them, which quotes their values.",
		example: "silt vacuum ./orders --dry-run\nsilt vacuum s3://lake/orders --retention '2 days'",
		options: stateOptions,
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&dryRun, "dry-run", false, "Count what would be deleted, and delete nothing")
			flags.Var(&retention, "retention", "How long removed data files stay for readers of older versions; by default the table's own")
		},
		run: func(ctx context.Context, in *invocation) error {
			p, err := in.openStored(ctx)
			if err != nil {
				return err
			}
			how := table.VacuumOptions{DryRun: dryRun}
			if retention.given {
				how.Retention = &retention.Duration
			}
			v, err := p.Table.Vacuum(ctx, how)
			if err == nil && !dryRun && !v.Erased.IsZero() {
				err = lastrun.Unquote(ctx, p.Table.State, v.Erased)
			}
			if err != nil {
				return err
			}
			if retention.Duration > v.TableRetention {
				in.log.Warn(fmt.Sprintf("--retention is longer than the table's %s (%s). The log forgets a removal after that, "+
					"so every file that it does not name was kept. The daily clean-up of a load goes by the property: raise it to keep files for longer.", v.RetentionProperty, display.Elapsed(v.TableRetention)))
			}
			return in.print(v, func(p *display.Printer) {
				p.Linef("%s %s, %s and %s (%s).", tense(dryRun, "Deleted", "Would delete"), display.Count(v.DataFiles, "data file"),
					display.Count(v.StateFiles, "state file"), display.Count(v.LogFiles, "log file"), display.Bytes(v.Bytes))
				if v.PendingErasures > 0 {
					p.Linef("Values that were unloaded or dropped are still in older versions of the table, or in its log. "+
						"A vacuum takes them once the retention has passed, unless %s.", v.LogKeptIf)
				}
			})
		},
	}
}

func tense(dryRun bool, did, would string) string {
	if dryRun {
		return would
	}
	return did
}
