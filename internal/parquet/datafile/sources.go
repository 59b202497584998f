package datafile

import (
	"math"
	"slices"

	"github.com/silt/silt/internal/table"
)

// span is the lowest and highest of the numbers that came with some batches. To keep every
// number for each of thousands of partitions would take more memory than the rows.
type span struct{ first, last int }

var noSources = span{math.MaxInt, -1}

func spanOf(sources []int) span {
	if len(sources) == 0 {
		return noSources
	}
	return span{slices.Min(sources), slices.Max(sources)}
}

func (s span) join(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }

// Sources are, in order, the numbers that came with the batches that a file may have rows of,
// and any others that were given to the writer and lie between them. It is called after Close.
func (w *Writer) Sources(f table.DataFile) []int {
	s := w.spans[f.Key]
	from, _ := slices.BinarySearch(w.sources, s.first)
	to, _ := slices.BinarySearch(w.sources, s.last+1)
	return w.sources[from:max(from, to)]
}
