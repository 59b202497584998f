// Package report says how a pipeline is doing and what would mend it, from
// the ledger and the schema store alone. It never reads the table's rows.
package report

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

// Commands spells silt's commands for one pipeline, so that they work as printed.
type Commands struct {
	// Table is as it was typed, less any secret.
	Table string
	// anywhere is Table as a command spells it, so that it means the same from any folder.
	anywhere string
	// finders are the flags without which the table is not found, and flags those and the pipeline's.
	finders, flags []string
	// Source is empty where the command that was run names none. PathPattern, if set, picks this table's files in it.
	Source, PathPattern string
}

// NewCommands takes the table and the state's options as they were given.
func NewCommands(table string, state options.State) Commands {
	c := Commands{Table: table, anywhere: TableAnywhere(table, state)}
	if strings.Contains(table, "://") {
		c.Table = Anywhere(table)
	}
	if state.Catalog != "" {
		c.finders = append(c.finders, "--catalog", state.Catalog)
	}
	if state.TableLocation != "" {
		c.finders = append(c.finders, "--table-location", Anywhere(state.TableLocation))
	}
	c.flags = slices.Clone(c.finders)
	if state.Pipeline != options.Default().State.Pipeline {
		c.flags = append(c.flags, "--pipeline", state.Pipeline)
	}
	if state.CheckpointLocation != "" {
		c.flags = append(c.flags, "--checkpoint-location", Anywhere(state.CheckpointLocation))
	}
	return c
}

// Anywhere spells a location for a command: without secrets, and meaning the same from any folder.
func Anywhere(location string) string {
	if strings.Contains(location, "://") {
		return options.PublicLocation(location)
	}
	if whole, err := filepath.Abs(location); err == nil {
		return whole
	}
	return location
}

// TableAnywhere is Anywhere for a TABLE, which with a catalog is a name.
func TableAnywhere(table string, state options.State) string {
	if state.Catalog != "" && !strings.Contains(table, "://") {
		return table
	}
	return Anywhere(table)
}

// Line is `silt verb TABLE args...`, quoted for a shell.
func (c Commands) Line(verb string, args ...string) string {
	return display.Command(slices.Concat([]string{"silt", verb, c.anywhere}, args, c.flags)...)
}

var placeholder = regexp.MustCompile(`\bsilt ([a-z]+|adopt SOURCE) TABLE\b`)

// Fill puts the table into each `silt verb TABLE` of a message, written where the table's name was not known.
// `silt adopt SOURCE TABLE` starts a pipeline of its own, so it gets the locations and none of this one's flags.
func (c Commands) Fill(message string) string {
	if c.Table == "" {
		return message
	}
	return placeholder.ReplaceAllStringFunc(message, func(found string) string {
		words := strings.Fields(found)
		if words[2] == "TABLE" {
			return c.Line(words[1])
		}
		if words[3] = c.anywhere; c.Source != "" {
			words[2] = Anywhere(c.Source)
		}
		if c.PathPattern != "" {
			words = append(words, "--path-pattern="+c.PathPattern)
		}
		return display.Command(append(words, c.finders...)...)
	})
}

// Rate is the share of rows that have rescued data.
func Rate(rescued, rows int64) float64 {
	if rows == 0 {
		return 0
	}
	return min(float64(rescued)/float64(rows), 1)
}
