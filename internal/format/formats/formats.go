// Package formats lists the file formats, and picks one by name or by the files' extension.
package formats

import (
	"fmt"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/avro"
	"github.com/silt/silt/internal/format/csv"
	"github.com/silt/silt/internal/format/excel"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/format/parquet"
	"github.com/silt/silt/internal/format/text"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/options"
)

// Kind is one value of --format.
type Kind struct {
	Name string
	// New returns a Format for one goroutine. Its error is about the options.
	New    func(options.Options) (format.Format, error)
	Traits format.Traits
	// Seeks reports that its files are read at any offset, and not from start to end.
	Seeks bool
	// AsStored reports that its files are never unpacked.
	AsStored bool
}

// Excel is the name of the format of workbooks.
const Excel = "excel"

var kinds = []Kind{
	{Name: "json", New: json.New},
	{Name: "csv", New: csv.New, Traits: format.Traits{FoldNames: true}},
	{Name: "xml", New: xml.New, Traits: format.Traits{Markup: true}},
	{Name: Excel, New: excel.New, Traits: format.Traits{FoldNames: true, TypedCells: true}, Seeks: true},
	{Name: "parquet", New: parquet.New, Traits: format.Traits{Typed: true}, Seeks: true},
	{Name: "avro", New: avro.New, Traits: format.Traits{Typed: true}},
	{Name: "text", New: text.New, Traits: format.Traits{Typed: true}},
	{Name: "binaryFile", New: text.NewBinary, Traits: format.Traits{Typed: true}, AsStored: true},
}

// Lookup finds a format by its name, in any case.
func Lookup(name string) (Kind, error) {
	for _, k := range kinds {
		if strings.EqualFold(k.Name, name) {
			return k, nil
		}
	}
	return Kind{}, fmt.Errorf("unknown format %q: --format takes %s", name, names())
}

func names() string {
	all := make([]string, len(kinds))
	for i, k := range kinds {
		all[i] = k.Name
	}
	return strings.Join(all, ", ")
}
