// Package pipelines reads a pipelines file, and says which table each file of a source goes to.
// It opens no store. docs/pipelines.md describes the file.
package pipelines

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

// mostErrors bounds the mistakes that one reading reports.
const mostErrors = 10

// Input is what a file is read with.
type Input struct {
	// Path is where the file is, as it was typed.
	Path string
	// Environ has the values of ${NAME}, as NAME=value.
	Environ []string
	// Given are the command's own options. They beat the file's defaults, and an entry's own beat them.
	Given options.Settings
	// Takes, if set, picks those options of the process that the command has a use for. One file serves several commands.
	Takes func(name string) bool
	// Process, if not nil, takes the place of the options that belong to the process, which can't change while it runs.
	Process options.Settings
	// Only, if set, names the entries to keep.
	Only []string
	// Check, if set, refuses options for reasons that package options can't know, such as an expression that does not parse.
	Check func(options.Options) error
}

// File is a pipelines file that has no mistake.
type File struct {
	// Entries are in the file's order.
	Entries []*Entry
	// Others are the entries that Only leaves out. Their events and their files are not this process's to remove.
	Others []*Entry
	// Process has the options that belong to the process, from the file's defaults and the command.
	Process options.Settings
}

// Parse reads a file's content. Every error is a usage error, and gives a line.
func Parse(content []byte, in Input) (*File, error) {
	r := newReader(in)
	defaults, listed, err := r.sections(content)
	if err != nil {
		return nil, err
	}
	inherited, err := r.settings(defaults)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(inherited, func(name, _ string) bool { return options.OfProcess(name) && in.Takes != nil && !in.Takes(name) })
	maps.Copy(inherited, in.Given)
	f := &File{Process: maps.Clone(inherited)}
	maps.DeleteFunc(f.Process, func(name, _ string) bool { return !options.OfProcess(name) })
	if in.Process != nil {
		maps.DeleteFunc(inherited, func(name, _ string) bool { return options.OfProcess(name) })
		maps.Copy(inherited, in.Process)
	}

	var errs []error
	for _, s := range listed {
		if e, err := r.entry(s, inherited); err == nil {
			f.Entries = append(f.Entries, e)
		} else if errs = append(errs, err); len(errs) == mostErrors {
			break
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if err := r.checkApart(f.Entries); err != nil {
		return nil, err
	}
	return f, r.pick(f)
}

// sections returns the settings under defaults, and the entries under pipelines.
func (r *reader) sections(content []byte) (defaults, listed []options.YAMLSetting, err error) {
	const example = "such as\npipelines:\n  orders:\n    source: ./landing\n    table: ./orders"
	root, err := r.document(content)
	if err != nil {
		return nil, nil, err
	}
	top, err := r.mapping(root, "the file must have the key pipelines, with an entry for each, "+example)
	for _, s := range top {
		switch name := s.Key.Value; {
		case err != nil:
		case name == "defaults":
			defaults, err = r.mapping(s.Value, "defaults must have one 'option: value' on each line")
		case name == "pipelines":
			listed, err = r.mapping(s.Value, "pipelines must have each entry under its name, "+example)
		case !strings.HasPrefix(name, "x-"): // As in Compose, these hold anchors.
			err = r.strayKey(s.Key)
		}
	}
	if err == nil && len(listed) == 0 {
		err = r.errorAt(root.Line, "the file has no pipeline: write one, %s", example)
	}
	return defaults, listed, err
}

func (r *reader) strayKey(key *yaml.Node) error {
	if nearest, similar := options.Nearest(key.Value, []string{"defaults", "pipelines"}); similar {
		return r.errorAt(key.Line, "%s is not a section; the nearest is %s", key.Value, nearest)
	}
	return r.errorAt(key.Line, "%s is not a section: indent an option under defaults, or an entry under pipelines", key.Value)
}

// settings reads options, with their variables filled in and their locations made absolute.
func (r *reader) settings(given []options.YAMLSetting) (options.Settings, error) {
	for i, s := range given {
		if nearest, similar := options.Nearest(s.Key.Value, []string{"source", "table"}); similar && nearest == s.Key.Value {
			return nil, r.errorAt(s.Key.Line, "%s belongs in each entry under pipelines", nearest)
		} else if similar {
			return nil, r.errorAt(s.Key.Line, "%s is not an option; the nearest is %s", s.Key.Value, nearest)
		}
		value, err := r.filled(s.Value)
		if err != nil {
			return nil, err
		}
		if options.IsFolder(s.Key.Value) && value.Value != "" {
			if capturePattern.MatchString(value.Value) {
				return nil, r.errorAt(s.Key.Line, "%s takes no capture: each table gets a folder of its own below it anyway", s.Key.Value)
			}
			if err := r.checkNotForAShell(value); err != nil {
				return nil, err
			}
			value.Value = r.resolve(value.Value)
		}
		given[i].Value = value
	}
	return options.FromYAML(r.name, given)
}

// namePattern takes megabytes to compile, which a command that reads no file should not pay.
var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,127}$`) })

func (r *reader) entry(listed options.YAMLSetting, inherited options.Settings) (*Entry, error) {
	name, line := listed.Key.Value, listed.Key.Line
	if !namePattern().MatchString(name) {
		return nil, r.errorAt(line, "%q can't name an entry: use up to 128 letters, digits, '_', '.' and '-'", name)
	}
	given, err := r.mapping(listed.Value, name+" must have a source, a table and any options, each on a line of its own")
	if err != nil {
		return nil, err
	}
	var rest []options.YAMLSetting
	places, lines := map[string]*yaml.Node{}, map[string]int{}
	for _, s := range given {
		key := options.Canonical(s.Key.Value)
		switch lines[key] = s.Key.Line; {
		case key == "source" || key == "table":
			if places[key], err = r.filled(s.Value); err != nil {
				return nil, err
			}
		case options.OfProcess(key):
			return nil, r.errorAt(s.Key.Line, "%s belongs to the process, which has one for all its tables: put it under defaults", s.Key.Value)
		default:
			rest = append(rest, s)
		}
	}
	own, err := r.settings(rest)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"source", "table"} {
		switch place := places[key]; {
		case place == nil || place.Kind == yaml.ScalarNode && (place.Value == "" || place.Tag == "!!null"):
			return nil, r.errorAt(cmp.Or(lines[key], line), "%s has no %s", name, key)
		case place.Kind != yaml.ScalarNode:
			return nil, r.errorAt(lines[key], "%s takes one folder or URL; put it in quotes if it starts with a brace", key)
		}
		if err := r.checkNotForAShell(places[key]); err != nil {
			return nil, err
		}
	}
	e := &Entry{Name: name, line: line, Source: r.resolve(places["source"].Value)}
	if e.Options, err = options.Parse(inheritable(inherited, own), own); err == nil && r.Check != nil {
		err = r.Check(e.Options)
	}
	if err != nil {
		return nil, r.errorAt(lineOfFlag(err, lines, line), "%s: %v", name, err)
	}
	if err := e.setSource(); err != nil {
		return nil, r.errorAt(lines["source"], "source: %v", err)
	}
	if err := e.setTable(places["table"].Value, r.resolve); err != nil {
		return nil, r.errorAt(lines["table"], "table: %v", err)
	}
	e.separateState(own, r.folderURL())
	return e, nil
}

var flagPattern = regexp.MustCompile(`--([a-z-]+)`)

// lineOfFlag is the line of the first option that an error names and the entry gives, or else the entry's own.
func lineOfFlag(err error, lines map[string]int, entry int) int {
	for _, flag := range flagPattern.FindAllStringSubmatch(err.Error(), -1) {
		if line, given := lines[flag[1]]; given {
			return line
		}
	}
	return entry
}

// pick applies Only. It comes last, so that an entry keeps clear of the others' folders whichever are run.
func (r *reader) pick(f *File) error {
	var names []string
	for _, e := range f.Entries {
		names = append(names, e.Name)
	}
	for _, name := range r.Only {
		if slices.Contains(names, name) {
			continue
		}
		if nearest, similar := options.Nearest(name, names); similar {
			return options.Usagef("--only: %s has no entry %q; the nearest is %s", r.name, name, nearest)
		}
		return options.Usagef("--only: %s has no entry %q; it has %s", r.name, name, display.Some(names, 10))
	}
	all := f.Entries
	f.Entries = nil
	for _, e := range all {
		if len(r.Only) == 0 || slices.Contains(r.Only, e.Name) {
			f.Entries = append(f.Entries, e)
		} else {
			f.Others = append(f.Others, e)
		}
	}
	return nil
}
