package column

import "github.com/silt/silt/schema"

// NullFarYears makes null each value of a top-level date or timestamp leaf that is outside the years 1 to 9999, and returns its row.
func (l *Leaf) NullFarYears() (rows []int) {
	isFar := func(i int) bool {
		if l.Type.Kind == schema.Date {
			seconds := int64(View[int32](l.Data)[i]) * secondsADay
			return seconds < firstSecond || seconds >= endSecond
		}
		micros := View[int64](l.Data)[i]
		return micros < firstSecond*1_000_000 || micros >= endSecond*1_000_000
	}
	next, kept := 0, 0
	for row, def := range l.Def {
		if def != l.MaxDef {
			continue
		}
		if isFar(next) {
			l.Def[row], rows = 0, append(rows, row)
		} else if kept++; rows != nil {
			copy(l.At(kept-1), l.At(next))
		}
		next++
	}
	l.Data = l.Data[:kept*l.Width]
	return rows
}
