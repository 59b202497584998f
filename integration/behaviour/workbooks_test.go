package behaviour

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

const sheetRows = `
import datetime as dt
path, from1904 = args
header = ["id", "code", "note", "price", "paid", "day", "at", "clock", "twice"]
data = [
    [1, "007", "a & <b>\nc ", 0.1, True, dt.date(2026, 3, 4), dt.datetime(2026, 3, 4, 5, 6, 7), dt.time(9, 30), 2],
    [2, "1E5", None, 0.1 + 0.2, False, dt.date(1904, 1, 2), dt.datetime(1999, 12, 31, 23, 59, 59, 123000), dt.time(0, 0, 1), 4],
    [123456789012345, "TRUE", "日本 😀", -1e-9, None, dt.date(9999, 12, 31), dt.datetime(2026, 1, 1), None, 246913578024690],
]
`

// Each writes a merged title, the header and the data. Only XlsxWriter can save a formula's result.
var workbookWriters = map[string]string{
	"openpyxl": `
import openpyxl
from openpyxl.utils.datetime import CALENDAR_MAC_1904
book = openpyxl.Workbook()
if from1904:
    book.epoch = CALENDAR_MAC_1904
for row in [["Orders for March"], header, *data]:
    book.active.append(row)
book.active.merge_cells("A1:I1")
book.save(path)`,
	"XlsxWriter": `
import xlsxwriter
with xlsxwriter.Workbook(path, {"date_1904": from1904}) as book:
    sheet = book.add_worksheet()
    shown = {"day": 14, "at": 'd mmm yyyy "at" h:mm', "clock": "h:mm AM/PM", "price": '[Red]#,##0.00 "USD"'}
    sheet.merge_range(0, 0, 0, 8, "Orders for March")
    sheet.write_row(1, 0, header)
    for line, row in enumerate(data, 2):
        for column, name in enumerate(header[:-1]):
            sheet.write(line, column, row[column], book.add_format({"num_format": shown.get(name, "General")}))
        sheet.write_formula(line, 8, f"=A{line + 1}*2", None, row[8])
    sheet.write_rich_string(2, 2, "a & ", book.add_format({"bold": True}), "<b>\nc ")
    book.add_worksheet("Blank")`,
}

// calamine has floats for all numbers, and a date for a time at midnight.
const readByCalamine = `
import datetime as dt, pyarrow as pa, python_calamine
title, header, *data = python_calamine.CalamineWorkbook.from_path(args).get_sheet_by_index(0).to_python()
columns = {name: [None if row[i] == "" else row[i] for row in data] for i, name in enumerate(header)}
for name in ("id", "twice"):
    columns[name] = [int(n) for n in columns[name]]
columns["at"] = pa.array([dt.datetime.fromisoformat(at.isoformat()) for at in columns["at"]], pa.timestamp("us", "UTC"))
columns["clock"] = [clock and clock.isoformat() for clock in columns["clock"]]
result = rows(pa.table(columns))`

func TestWorkbooksLoadAsAnOutsideReaderHasThem(t *testing.T) {
	for writer, write := range workbookWriters {
		for _, from1904 := range []bool{false, true} {
			t.Run(fmt.Sprint(writer, " 1904 ", from1904), func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "orders.xlsx")
				oracle.Python(t, sheetRows+write, []any{path, from1904}, nil)
				var want []oracle.Row
				oracle.Python(t, readByCalamine, path, &want)
				l := load(t, filepath.Dir(path), 0)
				expectRows(t, l.rows(t), withoutNulls(want)...)
				const columns = "[{id long} {code string} {note string} {price double} {paid boolean} {day date} {at timestamp} {clock string} {twice long} {_rescued_data string}]"
				if got := fmt.Sprint(l.Schema(t)); got != columns || len(want) != 3 {
					t.Errorf("schema %s, for %d rows", got, len(want))
				}
				if l.expectSaid(t, "a title above the header"); strings.Count(strings.ToLower(l.log), "warn") != 1 {
					t.Errorf("more was warned of than the title:\n%s", l.log)
				}
			})
		}
	}
}

func TestWorkbookOptions(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import datetime as dt, openpyxl
book = openpyxl.Workbook()
book.active.append(["n"]), book.active.append([1])
shifts = book.create_sheet("Night shifts")
for row in [["at", "hours"], [dt.datetime(2026, 7, 1, 22), 8], ["Total", 8]]:
    shifts.append(row)
book.save(f"{args}/a.xlsx")`, source, nil)

	first := load(t, source, 0)
	expectRows(t, first.rows(t), `{"n":1}`)
	first.expectSaid(t, "--sheet NAME")

	named := load(t, source, 0, "--sheet=night shifts", "--skip-footer=1", "--time-zone=Europe/Berlin")
	expectRows(t, named.rows(t), `{"at":"2026-07-01T20:00:00Z","hours":8}`)
	named.expectNoWarning(t)

	unknown := harness.Silt("load", source, filepath.Join(t.TempDir(), "t"), "--sheet=Day").Run(t).Expect(t, 2)
	if !strings.Contains(unknown.Stderr, `"Sheet", "Night shifts"`) {
		t.Errorf("the sheets are not listed: %s", unknown.Stderr)
	}
	for _, format := range []string{"--format=csv", "--format=parquet"} {
		load(t, source, 4, format).expectSaid(t, "--format excel")
	}
}

func TestWhatIsNoXlsxSaysWhatItIs(t *testing.T) {
	l := load(t, files{
		"old.xls":   "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
		"open.ods":  files{"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": ""}.zip(),
		"fast.xlsb": files{"[Content_Types].xml": "", "xl/workbook.bin": ""}.zip(),
		"text.xlsx": "n\n1\n",
	}.folder(t), 4)
	l.expectSaid(t, "old workbook (.xls), or one with a password", "OpenDocument", "binary workbook", "--format csv")
}

func TestADayThatHasLostItsFormatIsNoEpoch(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import openpyxl
book = openpyxl.Workbook()
for row in [["at", "day", "json"], [46000, 46000, '{"n": 1, "ssn": "x"}']]:
    book.active.append(row)
book.save(args)`, filepath.Join(source, "a.xlsx"), nil)
	l := load(t, source, 0, "--schema-hints=at TIMESTAMP, day DATE", "--parse-json=json", "--exclude-columns=json.ssn")
	l.expectSaid(t, "'at STRING'", "'day STRING'")
	expectRows(t, oracle.Sorted(l.DuckDB(t, `SELECT "at", day, json.n AS n, _rescued_data LIKE '{"at":46000,"day":46000,%' AS rescued FROM t`)), `{"at":null,"day":null,"n":1,"rescued":true}`)
}
