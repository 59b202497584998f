package fit

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// The options that name fields.
const (
	ExcludeFlag = "--exclude-columns"
	HashFlag    = "--hash-columns"
	ParseFlag   = "--parse-json"
	renameFlag  = "--rename"
)

// anyDepth is the step of a protecting name that stands for any number of levels, or none.
const anyDepth = "**"

// Name is a dotted path as it was typed in an option.
type Name struct{ Flag, Path string }

// protects reports a name whose field's clear value must be kept out of all that Silt writes.
func (n Name) protects() bool { return n.Flag == ExcludeFlag || n.Flag == HashFlag }

// namePath is one way to read a Name.
type namePath struct {
	Name
	names    []string
	renameTo string
}

// step is a point along a namePath. The last has no name and no next: to reach it is to match.
type step struct {
	path *namePath
	// index is its place in the path, and number tells it from every other step.
	index, number int
	// name is in lower case.
	name     string
	anyDepth bool
	next     *step
}

// newNameRules returns the rule for a whole record.
func newNameRules(o options.Schema, book ruleBook) (*nameRule, error) {
	var paths []namePath
	for _, name := range listedNames(o) {
		paths = append(paths, namePath{Name: name})
	}
	for _, rename := range o.Renames {
		to, err := schema.ParsePath(rename.To)
		if err != nil {
			return nil, options.Usagef("%s: %v", renameFlag, err)
		}
		paths = append(paths, namePath{Name: Name{renameFlag, rename.From}, renameTo: to[len(to)-1]})
	}
	var first []*step
	number := 0
	for _, path := range paths {
		typed, err := schema.ParsePath(path.Path)
		if err != nil {
			return nil, options.Usagef("%s: %v", path.Flag, err)
		}
		if path.protects() && !slices.ContainsFunc(typed, func(name string) bool { return name != anyDepth }) {
			return nil, options.Usagef("%s %s would match every field: name one, as in **.email", path.Flag, path.Path)
		}
		for _, names := range spellings(typed) {
			first = append(first, newSteps(&namePath{path.Name, names, path.renameTo}, number))
			number += len(names) + 1
		}
	}
	book.rules = map[string]*nameRule{}
	return book.rule(first, false), nil
}

// listedNames are those that are expected to match something.
func listedNames(o options.Schema) []Name {
	var names []Name
	for _, path := range o.ExcludeColumns {
		names = append(names, Name{ExcludeFlag, path})
	}
	for _, path := range o.HashColumns {
		names = append(names, Name{HashFlag, path})
	}
	for _, path := range o.ParseJSON {
		names = append(names, Name{ParseFlag, path})
	}
	return names
}

// spellings are the ways to read a path: as typed, and with a hint's ".element" left out. The first and last names are always fields.
func spellings(path []string) [][]string {
	var bare []string
	for i, name := range path {
		if name != "element" || i == 0 || i == len(path)-1 {
			bare = append(bare, name)
		}
	}
	return slices.CompactFunc([][]string{path, bare}, slices.Equal)
}

// newSteps returns a path's first step. The steps are numbered from firstNumber.
func newSteps(path *namePath, firstNumber int) *step {
	s := &step{path: path, index: len(path.names), number: firstNumber + len(path.names)}
	for i, name := range slices.Backward(path.names) {
		s = &step{path: path, index: i, number: firstNumber + i, name: strings.ToLower(name), anyDepth: name == anyDepth && path.protects(), next: s}
	}
	return s
}

// left counts the names still to be matched, this one among them.
func (s *step) left() int { return len(s.path.names) - s.index }

// followsAnyDepth reports that the step is due at every level, and not just where its path has led.
func (s *step) followsAnyDepth() bool { return s.index > 0 && s.path.names[s.index-1] == anyDepth }
