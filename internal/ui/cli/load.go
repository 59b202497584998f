package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/fleet"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

// pipelineOptions are taken by load, notifier and worker alike, so that one set of arguments can serve all three.
var pipelineOptions = slices.Concat(readingOptions, []options.Group{
	options.GroupFiles, options.GroupState, options.GroupResources, "notifications", "webhook-token", "queue-lease", "http", "show-examples",
})

func loadCommand() command {
	return command{
		use: "load SOURCE TABLE", section: loading,
		short: "Load the files that are new, then exit or keep watching",
		long: "Load the files in SOURCE that TABLE does not have yet. Each file's rows arrive exactly once, however often\n" +
			"this is run or stopped. New columns are added, and values that do not fit are kept in _rescued_data.\n\n" +
			"SOURCE and TABLE are local paths, or s3://, gs://, abfss://, wasbs:// or azblob:// URLs. SOURCE may hold a glob.\n" +
			"With --catalog, TABLE is a name. A capture of --path-pattern in TABLE makes a table for each of its values.",
		example: `silt load ./landing ./orders --infer-column-types
silt load 's3://landing/orders/*.json.gz' s3://lake/orders --watch --http 127.0.0.1:8080
silt load ./exports ./sales --schema-hints 'amount DECIMAL(12,2)' --max-rescued-rate 1% --json
silt load ./dms './lake/{table}' --path-pattern '{table}/**'
silt load ./landing ./events --table-format iceberg --partition-by 'day(_ingested_at)'
silt load s3://landing/orders bronze.orders --catalog glue://
silt load ./landing ./orders -o cloudFiles.schemaEvolutionMode=rescue`,
		options: slices.Concat(pipelineOptions, []options.Group{"watch"}, limitOptions),
		loads:   true,
		run:     runLoad, routed: runMany(fleet.Loading), checkEntry: wiring.CheckOptions,
	}
}

var errStoppedEarly = errors.New("stopped before the end; what was committed stays, and the same command loads the rest")

func runLoad(ctx context.Context, in *invocation) error {
	// The table would be written into the source folder, and the source's next load would meet it there.
	for mark, kind := range map[string]string{"_delta_log": "a Delta", "metadata/version-hint.text": "an Iceberg"} {
		if in.options.Format.Name == "" && exists(filepath.Join(in.args[0], mark)) {
			return options.Usagef("the source %s is %s table: are SOURCE and TABLE the wrong way round?\n"+
				"To load its Parquet files, removed ones included, give --format parquet", in.args[0], kind)
		}
	}
	config, watch := in.pipelineConfig(), in.options.Service.Watch
	if !watch {
		// Memory that is never touched is not resident, but it spares a short run a dozen collections while its heap is small.
		defer runtime.KeepAlive(make([]byte, min(in.options.Service.WorkingMemory()/32, 16<<20)))
	}
	var stopProgress func()
	config.Progress, stopProgress = in.showProgress()
	started := time.Now()
	summary, err := wiring.Load(ctx, config)
	stopProgress()
	if err = in.finish(summary, started, err); err != nil {
		return err
	}
	if summary.Interrupted && !watch {
		return errStoppedEarly
	}
	return needsAttention(summary, in.options, in.commands).orNil()
}

func needsAttention(s worker.Summary, given options.Options, commands report.Commands) (found attention) {
	// --max-failed-files takes the place of this rule, or it could allow nothing.
	if o := given.Service; s.FailedFiles > 0 && !o.Watch && o.MaxFailedFiles < 0 {
		found = append(found, fmt.Sprintf("%s failed and added no row\nTo try again, with any option that is needed: %s",
			display.Count(s.FailedFiles, "file"), commands.Line("replay", "--failed")))
	}
	counts := report.Counts{Rows: s.Rows, RescuedRows: s.RescuedRows, CorruptRows: s.CorruptRows, LeftOut: s.LeftOut(), FailedFiles: s.FailedInAll}
	return append(found, report.LimitsOf(given).Passed(counts)...)
}

func (in *invocation) pipelineConfig() wiring.Config {
	return wiring.Config{
		Source: in.args[0], Table: in.args[1], Options: in.options, Log: in.log,
		Page: in.ownPage,
	}
}

// finish prints the summary of a run, which has one after an error too if it got anywhere, and returns the error.
func (in *invocation) finish(s worker.Summary, started time.Time, err error) error {
	if err != nil && s.Files+s.FailedFiles == 0 && (!in.json || options.IsUsage(err)) {
		return err
	}
	fillAdvice(s.Failures, in.commands)
	return errors.Join(err, in.print(s, func(p *display.Printer) { printSummary(p, s, time.Since(started), in.commands) }))
}

// fillAdvice puts the table into the commands that reasons suggest.
func fillAdvice(failures []worker.Failure, commands report.Commands) {
	for i := range failures {
		failures[i].Reason = commands.Fill(failures[i].Reason)
	}
}

// listed is the most names, files or findings that a summary spells out.
const listed = 10

func printSummary(p *display.Printer, s worker.Summary, took time.Duration, commands report.Commands) {
	switch {
	case s.Files > 0:
		p.Headingf("Loaded %s from %s (%s) in %s.", display.Count(s.Rows, "row"), display.Count(s.Files, "file"), display.Bytes(s.Bytes), display.Elapsed(took))
	case s.FailedFiles+s.StuckFiles+s.LeftMessages > 0 || s.Interrupted:
		p.Headingf("No file was loaded.")
	default:
		p.Headingf("Nothing new to load%s.", whyNothing(s))
	}
	var facts facts
	if s.Files > 0 {
		facts.addChanged(s.Changed)
	}
	facts.addf(len(s.NewColumns) > 0, "New columns", "%s", display.Some(s.NewColumns, listed))
	facts.addf(s.RescuedRows > 0, "Rescued", "%s (%s)", display.Count(s.RescuedRows, "row"), display.Percent(report.Rate(s.RescuedRows, s.Rows)))
	facts.addf(s.CorruptRows > 0, "Corrupt", "%s", display.Count(s.CorruptRows, "record"))
	if s.Files+s.FailedFiles > 0 {
		facts.addShaping(s.Shaping)
	}
	facts.addf(s.ShortRows > 0, "Short", "%s with fewer cells than the header, padded with nulls", display.Count(s.ShortRows, "row"))
	facts.addf(s.ChangedFiles > 0, "Changed", "%s, not loaded again (see --on-overwrite)", display.Count(s.ChangedFiles, "file"))
	facts.addf(s.StuckFiles > 0, "Held back", "%s", display.Count(s.StuckFiles, "file"))
	facts.addf(s.LeftMessages > 0, "Still queued", "%s", display.Count(s.LeftMessages, "message"))
	facts.addf(s.MissingFiles > 0, "Missing", "%s", display.Count(s.MissingFiles, "file"))
	facts.addf(s.SkippedFiles > 0, "Skipped", "%s", display.Count(s.SkippedFiles, "file"))
	facts.addf(s.CleanedFiles+s.CleanFailures > 0, "Cleaned", "%s from the source, and %s could not be", display.Count(s.CleanedFiles, "file"), display.Number(s.CleanFailures))
	// A service meets its own files again in every full listing.
	facts.addf(s.AlreadyLoaded > 0 && !s.Interrupted, "Seen before", "%s", display.Count(s.AlreadyLoaded, "file"))
	earlier := s.FailedInAll - s.FailedFiles
	facts.addf(earlier > 0, "Failed before", "%s, which this tries again: %s", display.Count(earlier, "file"), commands.Line("replay", "--failed"))
	facts.addf(len(s.PassedOver) > 0, "Passed over", "%s", passedOver(s.PassedOver))
	facts.addf(s.Files > 0 && s.SchemaVersion >= 0, "Versions", "table %d, schema %d", s.TableVersion, s.SchemaVersion)
	facts.addf(len(s.Findings) > 0, "To mend", "%s", commands.Line("rescued"))
	p.Table("  ", nil, facts)
	printTroubled(p, "Failed", asFiles(s.Failures), s.FailedFiles)
}

// whyNothing ends the heading of a run that loaded no file, and says that there was none only if that is so.
func whyNothing(s worker.Summary) string {
	var passed int64
	for reason, count := range s.PassedOver {
		if why := discovery.Reason(reason); why != discovery.Hidden && why != discovery.FolderMarker {
			passed += count
		}
	}
	switch waiting, empty := s.PassedOver[string(discovery.Waiting)], s.PassedOver[string(discovery.Empty)]; {
	case waiting > 0:
		return ": " + display.Count(waiting, "file") + " waiting for the marker that --wait-for names"
	case s.AlreadyLoaded+s.ChangedFiles+s.MissingFiles+s.FailedInAll+s.SkippedFiles > 0:
		return ""
	case passed > empty:
		return ": all that was found was passed over"
	case empty > 0:
		return ": " + display.Count(empty, "file") + " had no row"
	case s.SkippedInAll > 0:
		return ""
	}
	return ": no input file was found"
}

func passedOver(counts map[string]int64) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		noun, why := "file", strings.ReplaceAll(reason, "_", " ")
		switch reason {
		case string(discovery.Unlistable):
			noun, why = "folder", "can't be listed"
		case string(discovery.PathPattern):
			noun, why = "path", "no match for --path-pattern"
		case string(pipelines.MaxTables):
			why = "past --max-tables"
		case worker.PassedMember:
			noun, why = "archive member", "not input"
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", display.Count(counts[reason], noun), why))
	}
	return strings.Join(parts, ", ")
}

func asFiles(failures []worker.Failure) []report.File {
	files := make([]report.File, len(failures))
	for i, f := range failures {
		files[i] = report.File{Path: f.URL, Reason: f.Reason}
	}
	return files
}
