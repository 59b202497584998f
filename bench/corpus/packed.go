package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
)

var (
	// Zip is one zip of 5 GB that holds 7 GB of Events: a stored member of over 4 GB, and many deflated ones.
	Zip = Shape{Name: "zip", Ext: ".zip", Files: 1, RowsPerFile: 25_000_000, record: event, pack: packZip}
	// Workbook is one workbook of 200 MB: a million rows, each with two texts of its own among the shared strings.
	Workbook = Shape{Name: "workbook", Ext: ".xlsx", Files: 1, RowsPerFile: 1_000_000, pack: packWorkbook}
)

// packZip repeats one block of rows, which it deflates only once, so that it takes as long as the disk does.
func packZip(w io.Writer, s Shape) error {
	const blocks, deflatedBlocks = 100, 35
	var block, deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, flate.DefaultCompression) // The level is sound.
	if err := errors.Join(s.Sized("", 1, s.RowsPerFile/blocks).writeLines(io.MultiWriter(&block, deflater), 0), deflater.Close()); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for i := range deflatedBlocks {
		member, err := archive.CreateRaw(&zip.FileHeader{
			Name: fmt.Sprintf("deflated-%02d.json", i), Method: zip.Deflate, CRC32: crc32.ChecksumIEEE(block.Bytes()),
			CompressedSize64: uint64(deflated.Len()), UncompressedSize64: uint64(block.Len()),
		})
		if err == nil {
			_, err = member.Write(deflated.Bytes())
		}
		if err != nil {
			return err
		}
	}
	stored, err := archive.CreateHeader(&zip.FileHeader{Name: "stored.json", Method: zip.Store})
	for i := deflatedBlocks; i < blocks && err == nil; i++ {
		_, err = stored.Write(block.Bytes())
	}
	if err != nil {
		return err
	}
	return errors.Join(s.Sized("", 1, s.RowsPerFile%blocks).writeLines(stored, 0), archive.Close())
}

const (
	sheetSpace   = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linkTypes    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	linksStart   = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	sheetColumns = 16
)

var smallParts = [][2]string{
	{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>`},
	{"_rels/.rels", linksStart + `<Relationship Id="a" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + sheetSpace + ` xmlns:r="` + linkTypes + `"><sheets><sheet name="Rows" sheetId="1" r:id="a"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", linksStart + `<Relationship Id="a" Type="` + linkTypes + `/worksheet" Target="sheet.xml"/>` +
		`<Relationship Id="b" Type="` + linkTypes + `/sharedStrings" Target="strings.xml"/>` +
		`<Relationship Id="c" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + sheetSpace + `><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/></cellXfs></styleSheet>`},
}

func packWorkbook(w io.Writer, s Shape) error {
	archive, r := zip.NewWriter(w), random{rand.New(rand.NewPCG(1, 0))}
	part := func(name string, write func(*bufio.Writer)) error {
		member, err := archive.Create(name)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(member, 64<<10)
		write(out)
		return out.Flush()
	}
	var err error
	for _, small := range smallParts {
		err = errors.Join(err, part(small[0], func(out *bufio.Writer) { fmt.Fprint(out, small[1]) }))
	}
	return errors.Join(err,
		part("xl/sheet.xml", func(out *bufio.Writer) { writeSheet(out, r, s.RowsPerFile) }),
		part("xl/strings.xml", func(out *bufio.Writer) { writeStrings(out, r, s.RowsPerFile) }),
		archive.Close())
}

// writeStrings lists the columns' names, and then each row's two texts.
func writeStrings(out *bufio.Writer, r random, rows int) {
	fmt.Fprint(out, `<sst `+sheetSpace+`>`)
	for column := range sheetColumns {
		fmt.Fprintf(out, "<si><t>column_%c</t></si>", 'a'+column)
	}
	for range rows {
		fmt.Fprintf(out, "<si><t>ref-%016x%016x</t></si><si><t>note", r.Uint64(), r.Uint64())
		for range 14 {
			fmt.Fprint(out, " ", r.pick(words))
		}
		fmt.Fprint(out, "</t></si>")
	}
	fmt.Fprint(out, "</sst>")
}

func writeSheet(out *bufio.Writer, r random, rows int) {
	fmt.Fprint(out, `<worksheet `+sheetSpace+`><sheetData><row r="1">`)
	for column := range sheetColumns {
		fmt.Fprintf(out, `<c r="%c1" t="s"><v>%d</v></c>`, 'A'+column, column)
	}
	for n := range rows {
		line, text := n+2, sheetColumns+2*n
		fmt.Fprintf(out, `</row><row r="%[1]d"><c r="A%[1]d"><v>%[2]d</v></c><c r="B%[1]d" t="s"><v>%[3]d</v></c><c r="C%[1]d" t="s"><v>%[4]d</v></c>`+
			`<c r="D%[1]d" s="1"><v>%[5]d</v></c><c r="E%[1]d" s="2"><v>%.11[6]f</v></c><c r="F%[1]d" t="b"><v>%[7]d</v></c>`,
			line, n, text, text+1, 45_000+r.IntN(1000), 45_000+1000*r.Float64(), r.IntN(2))
		for column := 'G'; column < 'A'+sheetColumns; column++ {
			fmt.Fprintf(out, `<c r="%c%d"><v>%.17g</v></c>`, column, line, r.around(100))
		}
	}
	fmt.Fprint(out, "</row></sheetData></worksheet>")
}
