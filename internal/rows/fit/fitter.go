// Package fit puts decoded records into columns, once for every format: it matches
// names, rescues what does not fit, and records the shape of what it has no column for.
package fit

import (
	"fmt"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// Config says which columns a fitter fills, and how.
type Config struct {
	// Type has every column of the rows.
	Type    schema.Type
	Options options.Schema
	Rules   *column.Rules
	Traits  format.Traits
	// Reserved are top-level columns that no record's field may fill. The rescue and corrupt-record columns always are, listed or not.
	Reserved []string
	// Folders are the top-level columns that key=value folders fill.
	Folders []string
	// PartitionBy are the columns that partition the table.
	PartitionBy []string
	// Guards are keyed by a leaf's dotted path.
	Guards map[string]column.Guard
	// Sampling says that the types are only a guess, so a value that does not fit is also recorded in the shape.
	Sampling bool
	// Provisional says that rows may yet be filtered out. The batch's owner must then empty it with ResolveHits.
	Provisional bool
	// Contents says, by dotted path, what the string columns hold.
	Contents map[string]schema.Content
	// Matches, if set, records which names of --exclude-columns, --hash-columns and --parse-json have matched a field.
	Matches *Matches
	// NewParser makes the parser for --parse-json; if it is nil, no field is parsed. MaxDepth bounds
	// how deeply the parsed JSON may nest, counted from the top of the record.
	NewParser func() JSONParser
	MaxDepth  int
}

func (c *Config) takesSource(name string) bool {
	return name != c.Options.RescuedDataColumn && name != rescue.CorruptRecordKey && !slices.Contains(c.Reserved, name)
}

// Fitter fills one column batch, a file at a time. It belongs to one goroutine.
type Fitter struct {
	config    Config
	batch     *column.Batch
	root      *slot
	slots     map[*column.Node]*slot
	foldsCase bool
	// evolving reports that new fields may become columns, so their shape matters.
	evolving bool
	// rescueColumn and corruptColumn are nil where the schema has none.
	rescueColumn, corruptColumn *column.Leaf
	required                    Required
	// single is the column of --single-variant-column, or nil.
	single     *slot
	singleName []byte
	variants   column.VariantEncoder

	// Of the file in hand:
	shape     *evolve.Shape
	observer  observer
	tallies   []*tally
	hits      []Hit
	constants []*constant
	// misfitFolders are the key=value folders whose value does not fit its column. Each is rescued in every row.
	misfitFolders []*constant
	rescuedRows   int64
	// hollowRows are the rescued rows that had nothing rescued but empty objects.
	hollowRows int64

	// Of the row in hand:
	rescued rescue.Writer
	// rows and objects only ever count up. Their values serve as ids for the row and the object in hand.
	rows    uint64
	objects uint64
	// muted is above zero inside a value that can only be rescued whole, such as an array. Its parts are then not rescued one by one.
	muted int
	// lastHollow is the id of the last row that had an empty object rescued, and lastInRate of the last that had anything else rescued.
	lastHollow, lastInRate uint64

	// endsCorrupt tells CheckRequired that the last row is a corrupt record's.
	endsCorrupt bool

	misfit string
	line   func() int64
	screen screen
	text   []byte
}

// renames are those of the options, and those that the type's aliases stand for.
func (c Config) renames() []options.Rename {
	renames := slices.Clone(c.Options.Renames)
	fieldmeta.EachAlias(c.Type, func(from, to string) { renames = append(renames, options.Rename{From: from, To: to}) })
	return renames
}

// NewFitter returns a fitter with an empty batch.
func NewFitter(c Config) (*Fitter, error) {
	c.Options.Renames = c.renames()
	screen := newScreen(c)
	if c.NewParser != nil {
		screen.parser = c.NewParser()
	} else {
		c.Options.ParseJSON = nil
	}
	names, err := newNameRules(c.Options, ruleBook{matches: c.Matches, markup: c.Traits.Markup})
	if err != nil {
		return nil, err
	}
	// The columns of a table that holds whole records say nothing of their fields.
	if c.Options.SingleVariantColumn == "" {
		names.survey(c.Type)
	}
	mode := c.Options.Evolution
	ft := &Fitter{
		config: c, batch: column.NewBatch(c.Type, c.Rules), slots: map[*column.Node]*slot{}, screen: screen,
		foldsCase: c.Traits.FoldNames || !c.Options.ReaderCaseSensitive,
		evolving:  c.Sampling || mode != options.RescueNewColumns && mode != options.NoEvolution && c.Options.SingleVariantColumn == "",
	}
	ft.root = ft.newSlot(ft.batch.Root, nil, nil, names)
	for _, s := range ft.root.children {
		s.folder = slices.Contains(c.Folders, s.node.Field.Name)
		// Delta reads an empty partition value back as null, so a string or binary partition column (Width 0) refuses one.
		if leaf := s.node.Leaf; leaf != nil && leaf.Width == 0 && leaf.Guard != column.GuessedFromNulls && slices.Contains(c.PartitionBy, s.node.Field.Name) {
			leaf.Guard = column.NotEmpty
		}
	}
	if ft.rescueColumn, err = ft.textColumn(c.Options.RescuedDataColumn); err != nil {
		return nil, err
	}
	if ft.corruptColumn, err = ft.textColumn(rescue.CorruptRecordKey); err != nil {
		return nil, err
	}
	ft.required = RequiredIn(ft.batch)
	if name := c.Options.SingleVariantColumn; name != "" {
		ft.single, ft.singleName = ft.root.named(name), []byte(name)
	}
	return ft, nil
}

func (ft *Fitter) column(name string) *column.Node {
	for _, node := range ft.batch.Root.Children {
		if node.Field.Name == name {
			return node
		}
	}
	return nil
}

func (ft *Fitter) textColumn(name string) (*column.Leaf, error) {
	node := ft.column(name)
	if node == nil {
		return nil, nil
	}
	if node.Field.Type.Kind != schema.String {
		return nil, fmt.Errorf("column %s is %s, but Silt keeps text there: make it a STRING", name, node.Field.Type)
	}
	return node.Leaf, nil
}

// Batch is where the rows go. Its owner may truncate it between rows.
func (ft *Fitter) Batch() *column.Batch { return ft.batch }

// Shape is what the file has shown so far that the schema does not account for.
func (ft *Fitter) Shape() *evolve.Shape { return ft.shape }

// File is what a fitter is told of a file.
type File struct {
	URL       string
	Constants []Constant
	// Line says where the record in hand begins.
	Line func() int64
}

// StartFile forgets the last file's shape and findings.
func (ft *Fitter) StartFile(f File) error {
	ft.rescued.SetFile(f.URL)
	ft.line, ft.rescuedRows, ft.hollowRows = f.Line, 0, 0
	if ft.shape == nil || !ft.shape.Empty() {
		ft.shape = &evolve.Shape{}
	}
	o := ft.config.Options
	ft.observer = observer{rules: ft.config.Rules, maxKeys: o.MaxNewKeys, budget: 50 * o.MaxColumns}
	ft.forgetTallies()
	return ft.setConstants(f.Constants)
}

// Declare records the columns that a file states, whether or not it has rows.
func (ft *Fitter) Declare(t schema.Type) {
	if ft.root.names.survey(t); !ft.evolving {
		return
	}
	if ft.config.Traits.Typed {
		declare(ft.shape, t, ft.root.names)
		return
	}
	for _, f := range t.Fields {
		name := []byte(f.SourceName())
		if k := ft.key(ft.root, name); k.slot == nil && !k.rule.isExcluded() {
			ft.observer.member(ft.shape, name, k.rule, ft.keyLimit(ft.root))
		}
	}
}

// Fill lets a format's fast path append rows, and returns how many it did.
func (ft *Fitter) Fill(f format.Filler) int {
	if len(ft.misfitFolders) > 0 || ft.single != nil {
		return 0
	}
	rows := f.Fill(ft)
	ft.stamp(rows)
	return rows
}

// Rest implements format.Target: it fits the top-level members that a fast path left. It returns false if the whole record is needed:
// there is no rescue column, a new field may be a rename, or a member's column already has a value in this row.
func (ft *Fitter) Rest(members value.Value) bool {
	if ft.rescueColumn == nil {
		return false
	}
	members = ft.Visible(members)
	id := ft.resolve(ft.root, members)
	for _, m := range ft.root.members {
		switch k := m.key; {
		case k.slot == nil:
			seeksRename := m.value.Kind() != value.Null && !isHollow(m.value) || m.earlier >= 0
			if seeksRename && (k.stray == nil || !k.stray.rename.settled()) {
				return false
			}
		case !k.wrongCase && len(k.slot.node.Leaves) > 0 && k.slot.node.Leaves[0].Rows() > ft.batch.Rows:
			return false
		}
	}
	ft.rows++
	ft.members(ft.root, id, 0)
	ft.keepRescued()
	return true
}

// Row appends a record by the general path. If a value did not fit and there is no rescue column, it returns the first such column.
func (ft *Fitter) Row(record value.Value) (misfit string) {
	record = ft.Visible(record)
	ft.rows++
	ft.misfit = ""
	if ft.single != nil {
		ft.wholeRecord(record)
	} else {
		ft.object(ft.root, record, 0)
	}
	if ft.misfit != "" && ft.corruptColumn != nil {
		ft.text = record.AppendJSON(ft.text[:0])
		ft.appendText(ft.corruptColumn, ft.text)
	}
	ft.endRow()
	return ft.misfit
}

// RescuedRows counts the file's rows that have rescued data and are not corrupt.
func (ft *Fitter) RescuedRows() int64 { return ft.rescuedRows }

// RowsInRate counts the rows for the rescued rate: RescuedRows, less those that had nothing rescued but empty objects.
func (ft *Fitter) RowsInRate() int64 { return ft.rescuedRows - ft.hollowRows }

// Visible returns a record with its JSON fields parsed and its hashed ones hashed, less its excluded fields. It lasts until the next call.
func (ft *Fitter) Visible(record value.Value) value.Value {
	if !ft.root.names.reachesInside() {
		return record
	}
	return ft.screen.record(record, ft.root.names)
}

// CorruptRow appends a row that holds only the UTF-8 text of a record that did
// not parse. It reports whether the schema had a place for the text.
func (ft *Fitter) CorruptRow(text []byte) bool {
	ft.rows++
	if ft.corruptColumn != nil {
		ft.appendText(ft.corruptColumn, text)
	} else {
		ft.rescued.PutCorrupt(text)
	}
	ft.endsCorrupt = true
	before := ft.rescuedRows
	ft.endRow()
	ft.rescuedRows = before
	return ft.corruptColumn != nil || ft.rescueColumn != nil
}

func (ft *Fitter) endRow() {
	for _, c := range ft.misfitFolders {
		ft.rescued.Put(c.value.Name(), c.value.AppendJSON)
		ft.noteMisfit(c.slot, c.value, rescue.TypeMismatch)
	}
	ft.keepRescued()
	ft.batch.Rows++
	ft.stamp(1)
}

func (ft *Fitter) keepRescued() {
	if data := ft.rescued.Finish(); data != nil && ft.rescueColumn != nil {
		ft.appendText(ft.rescueColumn, data)
		if ft.rescuedRows++; ft.lastHollow == ft.rows && ft.lastInRate != ft.rows {
			ft.hollowRows++
		}
	}
}

func (ft *Fitter) appendText(leaf *column.Leaf, text []byte) {
	leaf.Pad(ft.batch.Rows)
	leaf.AppendText(text, 0)
}
