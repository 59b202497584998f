package csv

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/internal/options"
)

// absent stands for a quote or escape that is turned off. The scanner tests for line ends first, so it never matches.
const absent = '\n'

// dialect is how one file spells its cells.
type dialect struct {
	// sep is empty until it has been found.
	sep           string
	quote, escape byte
	// null is a --null-value that has the escape in it, such as \N. It is told before escapes are undone, since \\N is text.
	null string
	// spaced files put a space after each separator, which is no part of the cell.
	spaced bool
}

func newDialect(o options.Format) (dialect, error) {
	d := dialect{sep: o.Sep}
	var err error
	if d.quote, err = oneByte("--quote", o.Quote); err != nil {
		return d, err
	}
	if d.escape, err = oneByte("--escape", o.Escape); err != nil {
		return d, err
	}
	if d.escape == d.quote {
		d.escape = absent
	}
	if d.escape != absent && strings.Contains(o.NullValue, o.Escape) {
		d.null = o.NullValue
	}
	if strings.ContainsAny(d.sep, "\r\n"+o.Quote+o.Escape) || !utf8.ValidString(d.sep) {
		return d, errors.New("--sep must be text with no line break, quote or escape character in it")
	}
	return d, nil
}

func oneByte(flag, text string) (byte, error) {
	switch {
	case text == "" || text == "\x00":
		return absent, nil
	case len(text) > 1 || text[0] <= ' ' || text[0] >= utf8.RuneSelf:
		return 0, fmt.Errorf("%s takes one visible ASCII character, or nothing to turn it off, not %q", flag, text)
	}
	return text[0], nil
}
