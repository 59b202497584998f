package display

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Printer writes lines of Safe text. An error in writing is returned by Flush.
type Printer struct {
	out *bufio.Writer
	// Width is the terminal's, or zero if the output is not one.
	Width  int
	styled bool
}

// NewPrinter returns a printer that uses bold type on a terminal, unless NO_COLOR is set.
func NewPrinter(w io.Writer) *Printer {
	width := TerminalWidth(w)
	// Windows' old console prints escape sequences as they are; Windows Terminal sets WT_SESSION.
	capable := runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != ""
	return &Printer{out: bufio.NewWriter(w), Width: width, styled: width > 0 && capable && os.Getenv("NO_COLOR") == ""}
}

// TerminalWidth is zero unless w is a terminal that can move its cursor.
func TerminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return max(width, 0)
}

// Linef prints one line.
func (p *Printer) Linef(format string, args ...any) {
	_, _ = p.out.WriteString(strings.TrimRight(Safe(fmt.Sprintf(format, args...)), " ") + "\n")
}

// Headingf prints one line that stands out.
func (p *Printer) Headingf(format string, args ...any) {
	if !p.styled {
		p.Linef(format, args...)
		return
	}
	_, _ = p.out.WriteString("\x1b[1m" + Safe(fmt.Sprintf(format, args...)) + "\x1b[0m\n")
}

// Blank prints an empty line.
func (p *Printer) Blank() { _ = p.out.WriteByte('\n') }

// Table prints rows in aligned columns, below a header if there is one.
func (p *Printer) Table(indent string, header []string, rows [][]string) {
	layout := Measure(append([][]string{header}, rows...))
	if header != nil {
		p.Headingf("%s%s", indent, layout.Line(header))
	}
	for _, row := range rows {
		p.Linef("%s%s", indent, layout.Line(row))
	}
}

// Flush writes what has been printed.
func (p *Printer) Flush() error { return p.out.Flush() }

// Layout is the width of each column of a table.
type Layout []int

const gap = 2

// Measure returns the layout that holds every row.
func Measure(rows [][]string) Layout {
	var layout Layout
	for _, row := range rows {
		for i, cell := range row {
			if i == len(layout) {
				layout = append(layout, 0)
			}
			layout[i] = max(layout[i], uniseg.StringWidth(Safe(cell)))
		}
	}
	return layout
}

// Width is the length of the longest line.
func (l Layout) Width() int {
	total := -gap
	for _, width := range l {
		total += width + gap
	}
	return total
}

// Line pads a row's cells to the layout. A wider cell pushes the rest along.
func (l Layout) Line(row []string) string {
	var line strings.Builder
	for i, cell := range row {
		cell = Safe(cell)
		line.WriteString(cell)
		line.WriteString(strings.Repeat(" ", max(l[i]-uniseg.StringWidth(cell), 0)+gap))
	}
	return strings.TrimRight(line.String(), " ")
}

// Shorten cuts text to a width, and marks the cut.
func Shorten(text string, width int) string {
	text = Safe(text)
	used, cut := 0, 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		if used += chars.Width(); used > width {
			return text[:cut] + "…"
		} else if used < width {
			_, cut = chars.Positions()
		}
	}
	return text
}
