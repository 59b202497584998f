package batch

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/schema"
)

// Either the rows are right, or the load warns or fails; and a file with no damage gets no warning.
//
// Some damage leaves a well-formed file that says something else: one that is cut between rows or inside its
// last cell, or has a quote inside a word. No reader can know, so the right rows are then what that file says.

const damageSeeds = 1500

// damaged is a file, and the rows that a load may give without a word. With none, it must warn or fail.
type damaged struct {
	kind, text string
	rows       []row
	mustTell   bool
}

// row has the cells that are not null.
type row = map[string]string

func TestDamageIsNeverSilent(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) (string, []damaged){"a.csv": drawCSV, "a.json": drawJSON} {
		t.Run(name, func(t *testing.T) {
			told := map[string]int{}
			for seed := range uint64(damageSeeds) {
				random := rand.New(rand.NewPCG(seed, 12))
				first, files := draw(random)
				f := files[seed%uint64(len(files))]
				said, rows := loadAfter(t, name, first, f.text, random.IntN(2) == 0)
				switch {
				case f.kind == "none" && said != "":
					t.Errorf("seed %d: %q has no damage, and got: %s", seed, f.text, said)
				case said != "":
					told[f.kind]++
				case f.mustTell || !slices.Equal(spell(rows), spell(f.rows)):
					t.Errorf("seed %d: %s gave %q, which loaded in silence as\n%v\nwant\n%v", seed, f.kind, f.text, spell(rows), spell(f.rows))
				}
			}
			if t.Log(told); told["cut"] == 0 || told["stray quote"] == 0 {
				t.Errorf("the damage is too mild to test anything: %v", told)
			}
		})
	}
}

// loadAfter loads a file after a sound one, or with it. It returns the warnings and failures, and the second file's rows.
func loadAfter(t *testing.T, name, sound, text string, together bool) (said string, rows []row) {
	r := newRig(t, "metadata-columns=file=file_name")
	files := r.files
	if files = append(files, r.put(name, sound)); !together {
		r.load(files...)
		files = nil
	}
	for _, outcome := range r.load(append(files, r.put("b"+name, text))...).Files {
		if outcome.Err != nil {
			said += outcome.Err.Error()
		}
	}
	for _, loaded := range r.rows() {
		var cells row
		r.check(json.Unmarshal([]byte(loaded), &cells))
		if cells["file"] != name {
			delete(cells, "file")
			rows = append(rows, cells)
		}
	}
	return said + r.log.String(), rows
}

func spell(rows []row) (spelled []string) {
	for _, r := range rows {
		filled := row{}
		for name, text := range r {
			if text != "" {
				filled[schema.CleanName(name)] = text
			}
		}
		spelled = append(spelled, fmt.Sprintf("%q", filled))
	}
	slices.Sort(spelled)
	return spelled
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

var damageColumns = map[string][]string{
	"id": {"1", "22", "307", "4096"}, "name": {"Ann", "Bo Lind", "Orr, Kay", "Zoë"}, "price": {"9.5", "-3", "", "1200.75"},
	"day": {"2026-03-04", "2026-11-30 08:15:00", ""}, "tag": {"red", "a;b", "x|y", "#12", ""},
	"note": {"", "plain", `a 5" nail`, `"quoted"`, "two\nlines", "Dear Ann,\nthanks, and so long", `{"k":1}`},
}

// drawTable returns a header and rows, none of which is empty.
func drawTable(random *rand.Rand, header []string) [][]string {
	table := [][]string{header}
	for rows := 1 + random.IntN(8); len(table) <= rows; {
		var cells []string
		for _, name := range header {
			cells = append(cells, pick(random, damageColumns[name]...))
		}
		if strings.Join(cells, "") != "" {
			table = append(table, cells)
		}
	}
	return table
}

func drawHeader(random *rand.Rand) []string {
	header := slices.Sorted(maps.Keys(damageColumns))
	random.Shuffle(len(header), func(i, j int) { header[i], header[j] = header[j], header[i] })
	return header[:2+random.IntN(4)]
}

func rowsOf(table [][]string) (rows []row) {
	for _, cells := range table[min(1, len(table)):] {
		r := row{}
		for i, cell := range cells {
			r[table[0][i]] = cell
		}
		rows = append(rows, r)
	}
	return rows
}

func writeCSV(table [][]string, sep rune) string {
	var text bytes.Buffer
	w := csv.NewWriter(&text)
	w.Comma = sep
	_ = w.WriteAll(table) // to memory
	return text.String()
}

func drawCSV(random *rand.Rand) (string, []damaged) {
	header, sep := drawHeader(random), pick(random, ',', ';', '\t', '|')
	table := drawTable(random, header)
	text, rows := writeCSV(table, sep), rowsOf(table)
	// A record's end, which is a line break outside quotes.
	end := len(writeCSV(table[:1+random.IntN(len(table)-1)], sep))
	quoteAt := random.IntN(len(text))
	files := []damaged{
		{kind: "none", text: text, rows: rows},
		{kind: "none", text: strings.TrimSuffix(text, "\n"), rows: rows},
		{kind: "lost header", text: writeCSV(table[1:], sep), mustTell: true},
		wellFormedOrTold("lost newline", text[:end-1]+text[end:], sep),
		wellFormedOrTold("cut", text[:1+random.IntN(len(text)-1)], sep),
		wellFormedOrTold("stray quote", text[:quoteAt]+`"`+text[quoteAt:], sep),
		{kind: "another separator", text: writeCSV(table, pick(random, ',', ';', '\t', '|', '^', '~', '\x01', ' ', ':')), rows: rows},
		wellFormedOrTold("two separators", text[:end]+writeCSV(drawTable(random, header)[1:], '^'), sep),
	}
	// One quote opens a cell, and another ends the same cell of a later row, so that all between them parses as one value.
	if plain := [][]string{header}; len(table) > 2 {
		for i := range table[1:] {
			plain = append(plain, slices.Repeat([]string{pick(random, fmt.Sprint(i), "12")}, len(header)))
		}
		at := random.IntN(len(header))
		plain[1][at], plain[len(plain)-1][at] = "<Open ended", "12>"
		text := strings.NewReplacer("<", `"`, ">", `"`).Replace(writeCSV(plain, sep))
		files = append(files, damaged{kind: "two stray quotes", text: text, mustTell: true})
	}
	return writeCSV(drawTable(random, header), ','), files
}

// wellFormedOrTold has the standard library say whether a damaged file is still well-formed, and what it then holds.
func wellFormedOrTold(kind, text string, sep rune) damaged {
	read := func(lazyQuotes bool) ([][]string, error) {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.LazyQuotes, r.FieldsPerRecord = sep, lazyQuotes, -1
		return r.ReadAll()
	}
	table, err := read(false)
	if err != nil && strings.Contains(err.Error(), csv.ErrBareQuote.Error()) {
		table, err = read(true)
	}
	if err != nil {
		return damaged{kind: kind, text: text, mustTell: true}
	}
	// A separator at the header's end needs no cell beneath it.
	header := table[0]
	named := len(header)
	for named > 0 && header[named-1] == "" {
		named--
	}
	if slices.ContainsFunc(table, func(cells []string) bool { return len(cells) < named || len(cells) > len(header) }) {
		return damaged{kind: kind, text: text, mustTell: true}
	}
	for i := range header {
		header[i] = cmp.Or(strings.TrimSpace(header[i]), fmt.Sprint("_c", i))
	}
	return damaged{kind: kind, text: text, rows: rowsOf(table)}
}

func drawJSON(random *rand.Rand) (string, []damaged) {
	header := drawHeader(random)
	write := func(rows []row, open, between, closing, indent string) string {
		var records []string
		for _, r := range rows {
			record, _ := json.Marshal(r)
			if indent != "" {
				record, _ = json.MarshalIndent(r, "", indent)
			}
			records = append(records, string(record))
		}
		return open + strings.Join(records, between) + closing
	}
	rows := rowsOf(drawTable(random, header))
	layout := pick(random, [4]string{"", "\n", "\n", ""}, [4]string{"", "", "", ""}, [4]string{"[", ",", "]", ""}, [4]string{"[\n", ",\n", "\n]\n", " "})
	laidOut := func(rows []row) string { return write(rows, layout[0], layout[1], layout[2], layout[3]) }
	text := laidOut(rows)
	at, gap := 1+random.IntN(len(text)-1), 2+random.IntN(20)
	files := []damaged{
		{kind: "none", text: text, rows: rows},
		validOrTold("cut", text[:at]),
		validOrTold("lost start", text[at:]),
		validOrTold("hole", text[:at]+text[min(len(text), at+gap):]),
		{kind: "lost comma", text: strings.Replace(text, "},", "}", strings.Count(text[:1], "[")), rows: rows},
		validOrTold("stray quote", text[:at]+`"`+text[at:]),
		{kind: "lost newline", text: strings.Replace(text, "\n", "", 1), rows: rows},
		{kind: "another separator", text: write(rows, "", pick(random, ",", " ", ";", "\r", "\x00", "\x1e", "\uFEFF"), "", ""), rows: rows},
	}
	return laidOut(rowsOf(drawTable(random, header))), files
}

// validOrTold has the standard library say whether a damaged file is still records, and which.
func validOrTold(kind, text string) damaged {
	f := damaged{kind: kind, text: text}
	if json.Unmarshal([]byte(text), &f.rows) == nil {
		return f
	}
	f.rows = nil
	for records := json.NewDecoder(strings.NewReader(text)); !f.mustTell; {
		rest := strings.TrimSpace(text[records.InputOffset():])
		if rest == "" {
			break
		}
		var r row
		f.mustTell = records.Decode(&r) != nil
		f.rows = append(f.rows, r)
	}
	return f
}
