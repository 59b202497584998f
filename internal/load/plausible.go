package load

import "fmt"

// flaws counts what was wrong with the records of the unit in hand.
type flaws struct{ unparsed int64 }

func (d *decoder) checkHeader() error { return nil }

func (d *decoder) checkRecords() error { return nil }

func explainShortRows(w *warning) string { return fmt.Sprint(w.Rows) }
