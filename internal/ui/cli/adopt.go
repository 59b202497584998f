package cli

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// adoptFlags are the command's own.
type adoptFlags struct {
	pathColumn, filesFrom string
	prefixes              []string
	dryRun                bool
}

func adoptCommand() command {
	var own adoptFlags
	return command{
		use: "adopt SOURCE TABLE", section: mending,
		short: "Take over a table that something else has been loading",
		long: "Record which of SOURCE's files are in TABLE already, and take the schema from the table, so that silt load goes on\n" +
			"from there. No row is changed or loaded. Stop the other loader first.\n" +
			"With --path-prefix alone, it records that one of the pipeline's own sources has moved to SOURCE.",
		example: `silt adopt s3://landing/orders s3://lake/orders --path-column source_file --dry-run
silt adopt s3://landing/orders s3://lake/orders --files-from state.csv --path-prefix /Volumes/main/raw/landing=s3://landing
silt adopt s3://new/orders s3://lake/orders --path-prefix s3://old/orders=s3://new/orders`,
		options: slices.Concat(readingOptions, []options.Group{options.GroupFiles, options.GroupState, options.GroupResources}),
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&own.pathColumn, "path-column", "", "The `NAME` of the table's column that holds each row's file")
			flags.StringVar(&own.filesFrom, "files-from", "", "An export of cloud_files_state: a CSV, JSON or Parquet file, or their folder, at this `LOCATION`")
			flags.StringArrayVar(&own.prefixes, "path-prefix", nil, "How those paths begin, and how the source's do: `OLD=NEW`. May be repeated")
			flags.BoolVar(&own.dryRun, "dry-run", false, dryRunUsage)
		},
		run: func(ctx context.Context, in *invocation) error { return runAdopt(ctx, in, own) },
	}
}

func runAdopt(ctx context.Context, in *invocation, own adoptFlags) error {
	request, err := own.request(ctx, in)
	if err != nil {
		return err
	}
	p, err := wiring.Open(ctx, in.args[0], in.args[1], in.options, in.pool, in.log)
	if err != nil {
		return err
	}
	o, err := p.OptionsToAdopt(ctx, request.Prefixes, in.settings)
	if err != nil {
		return err
	}
	// New rows should name their files in the same column, where replay looks for them.
	_, chosen := in.settings["metadata-columns"]
	if path, _ := schema.ParsePath(own.pathColumn); len(path) == 1 && !chosen && !slices.Contains(o.Schema.PathColumns(), path[0]) {
		o.Schema.MetadataColumns = []options.MetadataColumn{{Name: path[0], Fact: options.FilePath}}
	}
	next := p.Command("load", o.Flags()...)
	o.State.AllowExistingTable = true
	if p, err = wiring.Open(ctx, in.args[0], in.args[1], o, in.pool, in.log); err != nil {
		return err
	}
	request.Source, request.SourceName = p.Source, p.SourceName
	result, err := mend.Adopt(ctx, p.Mending(own.dryRun), request)
	if err != nil {
		return err
	}
	return in.print(result, func(p *display.Printer) { printAdopted(p, result, next) })
}

func (own adoptFlags) request(ctx context.Context, in *invocation) (request mend.AdoptRequest, err error) {
	request.PathColumn = own.pathColumn
	if own.pathColumn != "" && own.filesFrom != "" || own.pathColumn == "" && own.filesFrom == "" && len(own.prefixes) == 0 {
		return request, mend.ErrNoFilesNamed
	}
	for _, pair := range own.prefixes {
		prefix, ok := splitPrefix(pair)
		if !ok {
			return request, options.Usagef("--path-prefix takes OLD=NEW, such as /Volumes/main/raw/landing=s3://landing")
		}
		request.Prefixes = append(request.Prefixes, prefix)
	}
	if own.filesFrom != "" {
		export, err := wiring.Open(ctx, own.filesFrom, "", options.Default(), in.pool, in.log)
		if err != nil {
			return request, err
		}
		request.Export = export.Source
	}
	return request, nil
}

// newLocation finds where NEW begins, since either side may have a key=value folder.
var newLocation = regexp.MustCompile(`=([a-z0-9]+://|[./]|[A-Za-z]:)`)

func splitPrefix(pair string) (mend.Prefix, bool) {
	cut := strings.IndexByte(pair, '=')
	if at := newLocation.FindStringIndex(pair); at != nil {
		cut = at[0]
	}
	if cut <= 0 || cut == len(pair)-1 {
		return mend.Prefix{}, false
	}
	return mend.Prefix{Old: pair[:cut], New: pair[cut+1:]}, true
}

func printAdopted(p *display.Printer, r *mend.Adopted, next string) {
	printMendHeading(p, r.DryRun, "Adopted", r.TableVersion)
	var facts facts
	facts.addf(true, "Recorded", "%s as loaded", display.Count(r.Files, "file"))
	facts.addf(r.GoneFiles > 0, "Not found", "%s of those in the source", display.Number(r.GoneFiles))
	facts.addf(r.KnownFiles > 0, "Seen before", "%s", display.Count(r.KnownFiles, "file"))
	facts.addf(true, "To load", "%s", display.Count(r.NewFiles, "file"))
	for _, state := range slices.Sorted(maps.Keys(r.NotIngested)) {
		facts.addf(true, "Left out", "%s whose ingestion_state is %s", display.Count(r.NotIngested[state], "file"), state)
	}
	facts.addf(r.RowsWithoutPath > 0, "No path", "%s: if their files are among those to load, they will be loaded twice", display.Count(r.RowsWithoutPath, "row"))
	facts.addf(!r.DryRun, "Next", "%s", next)
	p.Table("  ", nil, facts)
}
