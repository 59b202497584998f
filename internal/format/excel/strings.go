package excel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/text/display"
)

const (
	// Strings are kept in pages of so many, so that the table never grows by copying itself.
	stringsPerPage = 1024
	// otherBuffers is what a load takes however small its memory limit.
	otherBuffers = 16 << 20
)

// sharedStrings is the table that text cells refer to by number. It is read only as far as
// the cells so far need, which for a look at a sheet's first rows is mostly not far.
type sharedStrings struct {
	book *workbook
	tags xml.Tags
	// opened reports that tags has the part, and ended that no string is left in it.
	opened, ended bool
	pages         []stringPage
	// filling is the last page.
	filling stringPage
	// held is the memory that the full pages take.
	held int64
	item []byte
}

type stringPage struct {
	text []byte
	ends []uint32
}

func (p *stringPage) at(i int) []byte {
	if i == 0 {
		return p.text[:p.ends[0]]
	}
	return p.text[p.ends[i-1]:p.ends[i]]
}

func (p *stringPage) size() int64 { return int64(len(p.text) + 4*len(p.ends)) }

func (s *sharedStrings) reset(book *workbook) {
	s.tags.Close()
	s.book, s.opened, s.ended, s.pages, s.filling, s.held = book, false, false, nil, stringPage{}, 0
}

// at returns a string that lasts until the next call.
func (s *sharedStrings) at(index int) ([]byte, error) {
	for index < 0 || index >= len(s.pages)*stringsPerPage+len(s.filling.ends) {
		if index < 0 || s.ended || s.book.stringsPart == "" {
			return nil, damaged(errors.New("a cell refers to a text that it lacks"))
		}
		if err := s.readNext(); err != nil {
			return nil, err
		}
	}
	if page := index / stringsPerPage; page < len(s.pages) {
		return s.pages[page].at(index % stringsPerPage), nil
	}
	return s.filling.at(index % stringsPerPage), nil
}

func (s *sharedStrings) readNext() error {
	if !s.opened {
		if err := s.book.stream(s.book.stringsPart, &s.tags); err != nil {
			return err
		}
		s.opened = true
	}
	for {
		name, starts, err := s.tags.Next()
		if s.ended = err == io.EOF; s.ended {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		if starts && string(name) == "si" {
			if s.item, err = appendRuns(s.item[:0], &s.tags, "si"); err != nil {
				return damaged(err)
			}
			return s.keep(s.item)
		}
	}
}

func (s *sharedStrings) keep(text []byte) error {
	f := &s.filling
	size, limit := s.held+f.size()+int64(len(text)), (s.book.options.Service.WorkingMemory()-otherBuffers)/2
	if size > limit || int64(len(f.text)+len(text)) > math.MaxUint32 {
		return fmt.Errorf("the workbook's distinct texts must be held in memory, and take more than the %s that there is room for; raise --memory-limit",
			display.Bytes(limit))
	}
	input.AwaitOnce(s.book.in.Room, size)
	f.text = append(f.text, text...)
	if f.ends = append(f.ends, uint32(len(f.text))); len(f.ends) == stringsPerPage {
		s.pages, s.held = append(s.pages, stringPage{bytes.Clone(f.text), slices.Clone(f.ends)}), size
		f.text, f.ends = f.text[:0], f.ends[:0]
	}
	return nil
}

// verify reads the rest of a table that was used, since its checksum comes last.
func (s *sharedStrings) verify() error {
	for s.opened && !s.ended {
		_, _, err := s.tags.Next()
		if s.ended = err == io.EOF; err != nil && !s.ended {
			return damaged(err)
		}
	}
	return nil
}

// appendRuns appends the text of a string up to its closing tag: its runs in
// their several fonts, but not the phonetic readings that Japanese text may carry.
func appendRuns(dst []byte, tags *xml.Tags, closing string) ([]byte, error) {
	for phonetic := false; ; {
		name, starts, err := tags.Next()
		switch {
		case err != nil:
			return dst, err
		case string(name) == closing:
			return dst, nil
		case string(name) == "rPh":
			phonetic = starts
		case string(name) == "t" && starts && !phonetic:
			if dst, err = appendString(dst, tags); err != nil {
				return dst, err
			}
		}
	}
}

// appendString appends the text of the element that has just started.
func appendString(dst []byte, tags *xml.Tags) ([]byte, error) {
	start := len(dst)
	dst, err := tags.AppendText(dst)
	if err == nil && !utf8.Valid(dst[start:]) {
		err = errors.New("a text is not UTF-8")
	}
	return dst[:start+len(unescape(dst[start:]))], err
}

const escapeSize = len("_x000D_")

// unescape undoes, in place, the spelling of characters that XML can't hold: _x000D_ is a carriage return.
func unescape(text []byte) []byte {
	first := bytes.Index(text, []byte("_x"))
	if first < 0 {
		return text
	}
	plain, rest := text[:first], text[first:]
	for len(rest) > 0 {
		r, size := escaped(rest), escapeSize
		if utf16.IsSurrogate(r) {
			if r, size = utf16.DecodeRune(r, escaped(rest[escapeSize:])), 2*escapeSize; r == utf8.RuneError {
				r = -1
			}
		}
		if r < 0 {
			plain, rest = append(plain, rest[0]), rest[1:]
		} else {
			plain, rest = utf8.AppendRune(plain, r), rest[size:]
		}
	}
	return plain
}

// escaped is the UTF-16 unit whose escape starts the text, or -1.
func escaped(text []byte) rune {
	if len(text) >= escapeSize && text[0] == '_' && text[1] == 'x' && text[escapeSize-1] == '_' {
		if unit, err := strconv.ParseUint(string(text[2:escapeSize-1]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
