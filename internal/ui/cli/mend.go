package cli

import (
	"fmt"

	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/text/display"
)

const dryRunUsage = "Say what would be done, and write nothing"

func printMendHeading(p *display.Printer, dryRun bool, done string, tableVersion int64) {
	if dryRun {
		p.Headingf("Dry run: nothing was written. This is what would be done.")
	} else {
		p.Headingf("%s, in version %d of the table.", done, tableVersion)
	}
}

func describeRewrite(r mend.Rewritten) string {
	if r.Files == 0 {
		return "no data file"
	}
	return fmt.Sprintf("%s in %s (%s)", display.Count(r.Rows, "row"), display.Count(r.Files, "data file"), display.Bytes(r.Bytes))
}
