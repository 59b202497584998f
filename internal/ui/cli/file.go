package cli

import (
	"maps"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/ui/report"
)

// A command is for many tables if it is given a pipelines file, or a TABLE with captures, which amounts to a file of one entry.

const pipelinesFlag, onlyFlag = "pipelines", "only"

func addFileFlags(flags *pflag.FlagSet, c command) {
	if c.many == nil {
		return
	}
	if c.run != nil {
		flags.String(pipelinesFlag, "", "All the tables of this pipelines `FILE`, in place of the arguments")
	}
	flags.StringSlice(onlyFlag, nil, "Only the entries of the pipelines file that have these `NAMES`")
}

// takeOptions parses the command's settings. With a pipelines file it reads that, and the command's own options are those of the process.
func (in *invocation) takeOptions(cmd *cobra.Command, c command) (err error) {
	flags := cmd.Flags()
	path, _ := flags.GetString(pipelinesFlag)
	only, _ := flags.GetStringSlice(onlyFlag)
	switch {
	case c.run == nil:
		path = in.args[0]
	case path != "" && len(in.args) == 0:
	case len(only) > 0 && len(in.args) > 0:
		return options.Usagef("--only picks among the entries of a file, and so needs --pipelines FILE")
	default:
		if err := countArguments(cmd, in.args); err != nil {
			return err
		}
		in.options, err = options.Parse(in.settings)
		return err
	}
	// The other settings may make sense only with those of the file.
	ofProcess := maps.Clone(in.settings)
	maps.DeleteFunc(ofProcess, func(name, _ string) bool { return !options.OfProcess(name) })
	if in.options, err = options.Parse(ofProcess); err != nil || in.inspect != nil {
		return err
	}
	// From here on, an error is not always one of usage: the file's store may be down.
	in.current, in.log = in, newLogger(in.console, in.options.Service, false, in.commands.Fill)
	in.file, err = wiring.ReadPipelines(cmd.Context(), pipelines.Input{
		Path: path, Environ: in.environ, Given: in.settings, Only: only, Check: c.checkEntry,
		Takes: func(name string) bool { return flags.Lookup(name) != nil },
	})
	if err == nil {
		in.options, err = options.Parse(in.file.Process)
	}
	return err
}

// route makes a file of the arguments, if TABLE has captures.
func (in *invocation) route(c command) (err error) {
	if c.routed == nil || !pipelines.Routes(in.args[1], in.options) {
		return nil
	}
	in.commands = report.Commands{} // Each table has its own.
	if in.file, err = wiring.RoutedPipeline(in.args[0], in.args[1], in.options); err == nil && c.checkEntry != nil {
		err = c.checkEntry(in.options)
	}
	return err
}

// hangups has SIGHUP ask for the file to be read again, where it would have ended the process.
func hangups() <-chan os.Signal {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGHUP)
	return asked
}

// warnOfNames warns of each new TABLE that looks like a name, and has no catalog.
func (in *invocation) warnOfNames() {
	warn := func(typed, folder string, o options.State) {
		if warning := pipelines.NameWarning(typed, o); warning != "" && !exists(folder) {
			in.log.Warn(warning)
		}
	}
	if len(in.args) == 2 {
		warn(in.args[1], in.args[1], in.options.State)
	} else if in.file != nil {
		for _, e := range in.file.Entries {
			warn(e.Typed, stores.Below(e.Root, e.Captures()), e.Options.State)
		}
	}
}
