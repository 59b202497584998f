package csv

// notice is something that the user is told once for each file.
type notice uint8

const (
	blankRows notice = iota
	titleRows
	repeatedHeader
	tiedSeparators
	numericHeader
	secondHeader
	surplusCells
	totalsRow
)

var noticeTexts = [...]string{
	blankRows:      "blank rows were passed over",
	titleRows:      "a title above the header was passed over; to say where the header is, give --skip-rows",
	repeatedHeader: "rows that repeat the header were passed over",
	tiedSeparators: "more than one separator fits equally well; if the wrong one was taken, give --sep",
	numericHeader:  "the first row was read as the header but looks like data; if there is no header, give --header=false",
	secondHeader:   "the row beneath the header was read as data but looks like a header; if it is, give --skip-rows",
	surplusCells: "rows have more cells than the header has names; if a title was taken for the header give --skip-rows, " +
		"and if the separator is wrong give --sep",
	totalsRow: "the last row looks like a row of totals, and was loaded like any other; to leave it out, give its first word to --comment",
}

func (r *reader) notice(n notice) {
	if !r.noticed[n] && r.in.Notice != nil {
		r.noticed[n] = true
		r.in.Notice(noticeTexts[n])
	}
}
