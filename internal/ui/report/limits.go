package report

import (
	"fmt"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

// Limits are what a healthy pipeline stays within. The zero value has none.
type Limits struct {
	// MaxAge is the longest time since a file was loaded, and zero for none.
	MaxAge time.Duration

	options *options.Options
}

// LimitsOf returns the limits that a pipeline's options set.
func LimitsOf(o options.Options) Limits { return Limits{options: &o} }

// Counts are what is held to the limits: of one run, or of a pipeline.
type Counts struct {
	Rows, RescuedRows, CorruptRows int64
	// LeftOut are the records that a filter or an expectation kept out of Rows. They did parse.
	LeftOut int64
	// FailedFiles are all that are still failed, whichever run met them.
	FailedFiles int64
}

// Passed has a sentence for each limit that the counts are past.
func (l Limits) Passed(c Counts) (passed []string) {
	if l.options == nil {
		return nil
	}
	most := l.options.Service
	if rate := Rate(c.RescuedRows, c.Rows); above(rate, most.MaxRescuedRate) {
		passed = append(passed, fmt.Sprintf("%s of rows have rescued data, and --max-rescued-rate is %s", display.Percent(rate), display.Percent(most.MaxRescuedRate)))
	}
	if rate := l.corruptRate(c.CorruptRows, c.Rows+c.LeftOut); above(rate, most.MaxCorruptRate) {
		passed = append(passed, fmt.Sprintf("%s of records are corrupt, and --max-corrupt-rate is %s", display.Percent(rate), display.Percent(most.MaxCorruptRate)))
	}
	if most.MaxFailedFiles >= 0 && c.FailedFiles > int64(most.MaxFailedFiles) {
		passed = append(passed, fmt.Sprintf("%s, and --max-failed-files is %d", failedFiles(c.FailedFiles), most.MaxFailedFiles))
	}
	return passed
}

func failedFiles(n int64) string { return display.Count(n, "file") + " failed" }

// above compares a rate with its limit, of which a negative one is none.
// The margin keeps a rate that equals its limit, such as 7 in 1,000 against 0.7%, from failing by rounding.
func above(rate, limit float64) bool { return limit >= 0 && rate > limit*(1+1e-12) }

// corruptRate is the share of records that did not parse. By default each has a row, and so is among the rows already.
func (l Limits) corruptRate(corrupt, rows int64) float64 {
	if o := l.options; o != nil && (o.Format.Mode == options.DropMalformed || o.Format.BadRecordsPath != "") {
		rows += corrupt
	}
	return Rate(corrupt, max(rows, corrupt))
}

func (l Limits) passedAge(lastLoad time.Time) []string {
	switch age := time.Since(lastLoad); {
	case l.MaxAge == 0:
	case lastLoad.IsZero():
		return []string{"no file has been loaded yet, and --max-age is set"}
	case age > l.MaxAge:
		return []string{fmt.Sprintf("the last file was loaded %s ago, and --max-age is %s", display.Elapsed(age), l.MaxAge)}
	}
	return nil
}
