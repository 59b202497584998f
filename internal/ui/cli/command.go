package cli

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

// command describes one command. Every command also takes --json, --config and the logging options.
type command struct {
	// use is the name and the arguments, which sets how many are accepted: "plan SOURCE [TABLE]", "retype TABLE [DDL...]".
	use     string
	section section
	short   string
	long    string
	example string
	// options picks the options that the command takes, by group or by name.
	options []options.Group
	// flags declares the command's own flags. A word in backticks in a usage names the value.
	flags func(*pflag.FlagSet)
	// loads marks a command whose dry run is silt plan.
	loads bool
	// many, if set, is run in place of run when the command is given a pipelines file. That is its argument, if it is FILE, or else --pipelines.
	many func(context.Context, *invocation) error
	// routed, if set, is run in place of run when TABLE has captures.
	routed func(context.Context, *invocation) error
	// checkEntry, if set, refuses the options of one of that file's entries.
	checkEntry func(options.Options) error
	// check refuses options that the command can't run with.
	check func(options.Options) error
	run   func(context.Context, *invocation) error
}

// section is a heading in the list of commands.
type section string

const (
	loading section = "Load"
	looking section = "Look"
	mending section = "Mend"
	upkeep  section = "Keep up"
)

// The picks of options that several commands share.
var (
	// stateOptions find a pipeline that exists.
	stateOptions = []options.Group{"catalog", "catalog-token", "catalog-credential", "table-location", "pipeline", "checkpoint-location", "schema-location"}
	// readingOptions decide what rows a file gives.
	readingOptions = []options.Group{
		options.GroupFormat, options.GroupCSV, options.GroupSchema, options.GroupValues, options.GroupShaping, options.GroupKeyed, options.GroupLimits,
	}
)

// invocation is one run of a command.
type invocation struct {
	*process
	args []string
	// settings are the options that were given, and options is those over the defaults.
	settings options.Settings
	options  options.Options
	strays   []string
	pool     *memory.Pool
	// commands spells further commands on the TABLE argument, if there is one.
	commands report.Commands
	// file is nil unless the command is for many tables.
	file *wiring.PipelinesFile
	json bool
	log  *slog.Logger
}

func (p *process) build(c command) *cobra.Command {
	cmd := &cobra.Command{
		Use: c.use, Short: c.short, Long: c.long, Example: c.example,
		Annotations: map[string]string{sectionKey: string(c.section)},
		Args: func(cmd *cobra.Command, args []string) error {
			if c.many != nil && c.run != nil && len(args) == 0 {
				return nil // --pipelines may yet come from a variable.
			}
			return countArguments(cmd, args)
		},
	}
	in := &invocation{process: p}
	flags := cmd.Flags()
	flags.SortFlags = false
	if c.flags != nil {
		c.flags(flags)
	}
	addFileFlags(flags, c)
	flags.BoolVar(&in.json, "json", false, "Print the result as JSON")
	options.AddFlags(flags, append(slices.Clone(c.options), options.GroupLogging)...)
	// Left unknown, a SILT_DRY_RUN meant for this command would be taken for another's, and the command would write.
	refusedDryRun := new(bool)
	if c.loads {
		flags.BoolVar(refusedDryRun, "dry-run", false, "")
		flags.Lookup("dry-run").Hidden = true
	}
	completeChoices(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in.args = args
		if flags.Changed(pipelinesFlag) && len(args) > 0 {
			return options.Usagef("--pipelines takes the place of %s: give one or the other", strings.Join(strings.Fields(c.use)[1:], " and "))
		}
		if in.settings, in.strays, err = (options.Input{Flags: flags, Environ: p.environ, Elsewhere: ownFlags()}).Gather(); err != nil {
			return err
		}
		if err := in.takeOptions(cmd, c); err != nil {
			return err
		}
		if *refusedDryRun {
			return options.Usagef("%s has no dry run; silt plan SOURCE TABLE shows what it would do", cmd.CommandPath())
		}
		if c.check != nil {
			if err := c.check(in.options); err != nil {
				return err
			}
		}
		if p.current = in; p.inspect != nil {
			p.inspect(in)
			return nil
		}
		if at := slices.IndexFunc(strings.Fields(c.use)[1:], func(name string) bool { return strings.Contains(name, "TABLE") }); at >= 0 && at < len(args) {
			if in.commands = report.NewCommands(args[at], in.options.State); at > 0 {
				in.commands.Source = args[0]
			}
			if err := in.route(c); err != nil {
				return err
			}
		}
		service := !cmd.HasParent() || in.options.Service.Watch
		if in.prepare(c.loads, service); service {
			go shrinkWhenIdle(cmd.Context())
		}
		go collectWhileBusy(cmd.Context())
		switch {
		case in.file == nil:
			return c.run(cmd.Context(), in)
		case len(args) == 2:
			return c.routed(cmd.Context(), in)
		}
		return c.many(cmd.Context(), in)
	}
	return cmd
}

// ownFlags names the flags of every command that are not options.
func ownFlags() []string {
	names := []string{"json"}
	for _, c := range siltCommands() {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		if addFileFlags(flags, c); c.flags != nil {
			c.flags(flags)
		}
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	}
	return names
}

func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, choices := options.Describe(flag); len(choices) > 0 {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

func (in *invocation) prepare(loads, service bool) {
	in.log = newLogger(in.console, in.options.Service, service, in.commands.Fill)
	slog.SetDefault(in.log)
	in.pool = memory.NewPool(in.options.Service)
	if len(in.strays) > 0 {
		in.log.Warn("These variables are not options, and have no effect: " + display.Some(in.strays, 5))
	}
	if loads && in.file == nil && len(in.args) == 2 && pipelines.HasCapture(in.args[1]) {
		in.log.Warn("TABLE has a name in braces, which is taken as it is. For a table for each folder, also give a --path-pattern with that capture.")
	}
	if loads {
		in.warnOfNames()
	}
	if in.options.Schema.InferTimestamp && !in.options.Schema.InferColumnTypes && loads {
		in.log.Warn("--infer-timestamp has no effect without --infer-column-types.")
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(in.options.Service.HeapLimit())
	}
}

// print writes a command's result: as JSON under --json, and otherwise by text.
func (in *invocation) print(result any, text func(*display.Printer)) error {
	if in.json {
		return newEncoder(in.stdout).Encode(result)
	}
	printer := display.NewPrinter(in.stdout)
	text(printer)
	return printer.Flush()
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(display.JSONWriter{Writer: w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// arity reads the least and most arguments from a command's use.
func arity(use string) (names []string, least, most int) {
	names = strings.Fields(use)[1:]
	for _, name := range names {
		if !strings.HasPrefix(name, "[") {
			least++
		}
	}
	if most = len(names); strings.Contains(use, "...") {
		most = 1 << 30
	}
	return names, least, most
}
