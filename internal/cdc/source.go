package cdc

import (
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/value"
)

// source is the wrapped format and its open file. It passes on what a tool has no say in.
type source struct {
	format format.Format
	format.Reader
}

// Split implements format.Splitter.
func (s *source) Split(in format.Input, size int64) ([]format.Part, error) {
	if splitter, ok := s.format.(format.Splitter); ok {
		return splitter.Split(in, size)
	}
	return nil, nil
}

// Footprint implements format.Sizer.
func (s *source) Footprint() int64 {
	if sizer, ok := s.Reader.(format.Sizer); ok {
		return sizer.Footprint()
	}
	return 0
}

// refuse is the error for a record that parses, and yet can't become a row.
func refuse(record value.Value, reason string) error {
	return &format.Corrupt{Text: record.AppendJSON(nil), Reason: reason, Parsed: true}
}
