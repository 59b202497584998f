package mend

import (
	"bytes"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/text/spelling"
)

// sourceRules finds the rules by which each row's own source is read: in its time zone, say.
type sourceRules struct {
	current  *column.Rules
	valuesOf func(url string) *options.Schema
	known    map[*options.Schema]*column.Rules
	path     []byte
}

func (t *retyping) newSourceRules() sourceRules {
	return sourceRules{current: t.rules, valuesOf: t.ValuesOf, known: map[*options.Schema]*column.Rules{nil: t.rules}}
}

// of returns the rules for a row's file.
func (s *sourceRules) of(path []byte) (*column.Rules, error) {
	if s.valuesOf == nil || bytes.Equal(path, s.path) {
		return s.current, nil
	}
	s.path = append(s.path[:0], path...)
	o := s.valuesOf(spelling.URL(string(path)))
	if s.known[o] == nil {
		rules, err := column.NewRules(*o)
		if err != nil {
			return nil, err
		}
		s.known[o] = rules.Retyping()
	}
	s.current = s.known[o]
	return s.current, nil
}

// follow takes on the rules for a row's file.
func (f *refitter) follow(path []byte) error {
	rules, err := f.sources.of(path)
	if err == nil && rules != f.restorer.rules {
		f.restorer.rules = rules
		f.fitter.Follow(rules)
	}
	return err
}
