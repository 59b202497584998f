package excel

import (
	"bytes"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/archive"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

var (
	errOldWorkbook = errors.New("the file is an old workbook (.xls), or one with a password, and neither is read; save it as .xlsx with no password")
	errNoWorkbook  = errors.New("the file is no .xlsx workbook, whatever its name; if it is compressed, unpack it, and if it is text, name its format, as in --format csv")
)

// workbook is what the small parts say of the large ones.
type workbook struct {
	in        format.Input
	options   options.Options
	zip       *archive.Zip
	allowance input.Allowance

	// sheets are those that have cells, in the order of their tabs.
	sheets []tab
	// stringsPart is empty if there are no shared strings.
	stringsPart string
	// styles has the number format of each style that a cell may name.
	styles []numberFormat
	// from1904 counts days from that year, as Excel for the Mac once did.
	from1904 bool
	// stale reports that whatever wrote the workbook left its formulas for Excel to calculate.
	stale bool
}

type tab struct {
	name, part string
	hidden     bool
}

func openWorkbook(in format.Input, o options.Options) (*workbook, error) {
	head := make([]byte, len(input.OldWorkbookMagic))
	if _, err := in.At.ReadAt(head, 0); err != nil && err != io.EOF {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte(input.OldWorkbookMagic)) {
		return nil, errOldWorkbook
	} else if !input.IsZip(head) {
		return nil, errNoWorkbook
	}
	// Each part states its own encoding.
	o.Format.Encoding = ""
	w := &workbook{in: in, options: o, allowance: input.NewAllowance(in.Size, o.Format)}
	var err error
	if w.zip, err = archive.OpenZip(in, o, &w.allowance); err != nil {
		return nil, err
	}
	if !w.zip.IsWorkbook() {
		return nil, errNoWorkbook
	}
	links, err := w.linksOf("")
	if err != nil {
		return nil, err
	}
	return w, w.readOutline(links.first("officeDocument"))
}

// readOutline reads the part that lists the sheets.
func (w *workbook) readOutline(part string) error {
	var outline struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.unmarshal(part, &outline); err != nil {
		return err
	}
	links, err := w.linksOf(part)
	if err != nil {
		return err
	}
	w.from1904, w.stale, w.stringsPart = outline.Properties.From1904, outline.Calculation.OnLoad, links.first("sharedStrings")
	byID := map[string]link{}
	for _, l := range links {
		byID[l.ID] = l
	}
	for _, s := range outline.Sheets {
		l, linked := byID[s.Link]
		if !linked {
			return damaged(fmt.Errorf("sheet %q has no part", s.Name))
		}
		if path.Base(l.Type) == "worksheet" {
			w.sheets = append(w.sheets, tab{name: s.Name, part: l.Target, hidden: s.State != "" && s.State != "visible"})
		}
	}
	if styles := links.first("styles"); styles != "" {
		return w.readStyles(styles)
	}
	return nil
}

func (w *workbook) readStyles(part string) error {
	type numbered struct {
		ID int `xml:"numFmtId,attr"`
	}
	var styles struct {
		Formats []struct {
			numbered
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []numbered `xml:"cellXfs>xf"`
	}
	if err := w.unmarshal(part, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, f := range styles.Formats {
		custom[f.ID] = parseFormat(f.Code)
	}
	for _, style := range styles.Cells {
		f, known := custom[style.ID]
		if !known {
			f = builtInFormat(style.ID)
		}
		w.styles = append(w.styles, f)
	}
	return nil
}

// choose finds a sheet by its name, in any case, or with no name the first that Excel would show.
func (w *workbook) choose(name string) (tab, error) {
	if len(w.sheets) == 0 {
		return tab{}, errors.New("the workbook has no sheet of cells")
	}
	if name == "" {
		return w.sheets[max(0, slices.IndexFunc(w.sheets, func(t tab) bool { return !t.hidden }))], nil
	}
	var names []string
	for _, t := range w.sheets {
		if strings.EqualFold(t.name, name) {
			return t, nil
		}
		names = append(names, strconv.Quote(t.name))
	}
	const mostNamed = 20
	return tab{}, fmt.Errorf("%w: the workbook has no sheet %q; --sheet takes one of %s", format.ErrNoRecords, name, display.Some(names, mostNamed))
}

// link leads from one part to another. The standard calls it a relationship.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type links []link

// first goes by the last word of a type, since strict and transitional workbooks differ in the rest.
func (all links) first(kind string) string {
	if i := slices.IndexFunc(all, func(l link) bool { return path.Base(l.Type) == kind }); i >= 0 {
		return all[i].Target
	}
	return ""
}

// linksOf returns a part's links, or with no part the file's own, each with the full name of its target.
func (w *workbook) linksOf(part string) (links, error) {
	var listed struct {
		Links links `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	err := w.unmarshal(folder+"_rels/"+name+".rels", &listed)
	for i, l := range listed.Links {
		if !path.IsAbs(l.Target) {
			l.Target = path.Join("/", folder, l.Target)
		}
		listed.Links[i].Target = l.Target[1:]
	}
	return listed.Links, err
}

func (w *workbook) openPart(part string) (io.Reader, error) {
	content, err := w.zip.Open(part)
	if content == nil && err == nil {
		err = damaged(fmt.Errorf("it lacks the part %q", part))
	}
	return content, err
}

// unmarshal reads one of the small parts.
func (w *workbook) unmarshal(part string, into any) error {
	content, err := w.openPart(part)
	if err != nil {
		return err
	}
	limit := w.options.Service.WorkingMemory() / 16
	limited := &io.LimitedReader{R: content, N: limit}
	if err = stdxml.NewDecoder(limited).Decode(into); err == nil {
		// The checksum comes last.
		_, err = io.Copy(io.Discard, limited)
	}
	if limited.N == 0 {
		return fmt.Errorf("the workbook's part %s takes more than %s; raise --memory-limit", part, display.Bytes(limit))
	} else if err != nil {
		return damaged(err)
	}
	return nil
}

// stream starts to read one of the large parts.
func (w *workbook) stream(part string, tags *xml.Tags) error {
	in := w.in
	var err error
	if in.Stream, err = w.openPart(part); err != nil {
		return err
	}
	return tags.Open(in, w.options.Format)
}

func damaged(cause error) error {
	if errors.Is(cause, input.ErrTooLong) {
		return cause
	}
	return input.Damaged("workbook", cause)
}
