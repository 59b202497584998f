package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

func replayCommand() command {
	var request mend.ReplayRequest
	var dryRun, changeKey bool
	return command{
		use: "replay TABLE [GLOB...]", section: mending,
		short: "Load files again, in place of their rows",
		long: "Load files again and replace their rows, in one commit and safely beside running workers. A GLOB is a file, a folder\n" +
			"or a pattern, whole or from the source's folder. Options given here apply to this replay, over those of each file's source.\n" +
			"Rows of these files that have been deleted or updated since come back as the files have them.",
		example: `silt replay ./orders '2026-03-04/*.json'
silt replay ./orders --failed
silt replay ./sales 'paris/*.csv' --encoding windows-1252 --dry-run`,
		options: slices.Concat(readingOptions, stateOptions, []options.Group{options.GroupResources}),
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&request.OnlyFailed, "failed", false, "Replay the files that failed")
			flags.StringVar(&request.OnlyRescued, "rescued", "", "Replay the files in which values of this `COLUMN` did not fit, or _corrupt_record, or _not_utf8")
			flags.BoolVar(&request.KeepUnloaded, "keep-unloaded", false, "Pass over the files that were unloaded, which a GLOB otherwise brings back")
			flags.BoolVar(&changeKey, "change-hash-key", false, "Make SILT_HASH_KEY the pipeline's key for --hash-columns; files that are not replayed keep their old hashes")
			flags.BoolVar(&dryRun, "dry-run", false, dryRunUsage)
		},
		run: func(ctx context.Context, in *invocation) error { return runReplay(ctx, in, request, dryRun, changeKey) },
	}
}

func runReplay(ctx context.Context, in *invocation, request mend.ReplayRequest, dryRun, changeKey bool) error {
	request.Globs = in.args[1:]
	namesFiles := len(request.Globs) > 0 || request.OnlyFailed || request.OnlyRescued != ""
	if !namesFiles && !changeKey {
		return options.Usagef("give the files to replay, as a GLOB or with --failed or --rescued")
	}
	p, err := in.openStored(ctx)
	if err != nil {
		return err
	}
	feeds, err := p.Feeds(ctx)
	if err != nil {
		return err
	}
	request.Sources, request.SourceOf, request.NewLoader = feeds.Sources(), feeds.SourceOf, feeds.NewLoader
	replay := func(dryRun bool) (*mend.Replayed, error) {
		if namesFiles {
			return mend.Replay(ctx, p.Mending(dryRun), request)
		}
		head, err := p.Table.Head(ctx)
		if err != nil {
			return nil, err
		}
		nothing := mend.NothingReplayed(p.Mending(dryRun), head.Version)
		return &nothing, nil
	}
	key, err := feeds.HashKey()
	switch {
	case err != nil:
	case !changeKey:
		err = key.Check(ctx)
	case key == nil:
		err = options.Usagef("--change-hash-key has no key to change: the pipeline has no --hash-columns")
	case hashesKeys(ctx, p.Table):
		err = options.Usagef("--change-hash-key: the table's keys are hashed, so under another secret no change would find its row. Load a new table")
	case !dryRun:
		// A replay that would be refused leaves the key as it is.
		if _, err = replay(true); err == nil {
			err = key.Replace(ctx)
		}
		if err == nil {
			in.log.Info("The hash key is changed. Give every load and worker the new one. Files that are not replayed keep the old key's hashes.")
		}
	}
	if err != nil {
		return err
	}
	result, err := replay(dryRun)
	if err == nil {
		result.Warn(in.log)
		for i := range result.Failures {
			result.Failures[i].Reason = in.commands.Fill(result.Failures[i].Reason)
		}
		err = in.print(result, func(p *display.Printer) { printReplayed(p, result) })
	}
	if err == nil && result.FailedFiles > 0 {
		return attention{display.Count(result.FailedFiles, "file") + " failed, and kept any rows from before"}
	}
	return err
}

func printReplayed(p *display.Printer, r *mend.Replayed) {
	if r.Files == 0 {
		p.Headingf("No file was replayed.")
	} else {
		printMendHeading(p, r.DryRun, "Replayed", r.TableVersion)
	}
	var facts facts
	facts.addf(r.Files > 0, "Files", "%s", display.Number(r.Files))
	facts.addf(r.Files > 0 && r.Changed == nil, "Removed", "%s", display.Count(r.RemovedRows, "row"))
	facts.addf(r.Files > 0 && !r.DryRun, "Loaded", "%s", display.Count(r.Rows, "row"))
	facts.addChanged(r.Changed)
	facts.addf(r.UnloadedFiles > 0, "Back again", "%s that had been unloaded", display.Count(r.UnloadedFiles, "file"))
	facts.addf(r.EmptyFiles > 0, "Empty", "%s", display.Count(r.EmptyFiles, "file"))
	facts.addf(len(r.NewColumns) > 0, "New columns", "%s", display.Some(r.NewColumns, listed))
	facts.addf(r.RescuedRows > 0, "Rescued", "%s", display.Count(r.RescuedRows, "row"))
	facts.addf(r.CorruptRows > 0, "Corrupt", "%s", display.Count(r.CorruptRows, "record"))
	if r.Files+r.FailedFiles > 0 && !r.DryRun {
		facts.addShaping(r.Shaping)
	}
	facts.addCopied(r.Rewritten)
	facts.addf(r.MissingFiles > 0, "Missing", "%s, gone from the source", display.Count(r.MissingFiles, "file"))
	p.Table("  ", nil, facts)
	var failed []report.File
	for _, f := range r.Failures[:min(len(r.Failures), listed)] {
		failed = append(failed, report.File{Path: f.Path, Reason: f.Reason})
	}
	printTroubled(p, "Failed", failed, int64(r.FailedFiles))
}
