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

// Config says which columns a plan fills, and how.
type Config struct {
	// Type has every column of the rows.
	Type    schema.Type
	Options options.Schema
	Rules   *column.Rules
	Traits  format.Traits
	// Reserved are top-level columns that no record's field may fill. The rescue and corrupt-record columns need not be named.
	Reserved []string
	// Folders are the top-level columns that key=value folders fill.
	Folders []string
	// PartitionBy are the columns that partition the table.
	PartitionBy []string
	// Guards are keyed by a leaf's dotted path.
	Guards map[string]column.Guard
	// Sampling records in the shape whatever would change a guessed type.
	Sampling bool
	// Contents says, by dotted path, what the string columns hold.
	Contents map[string]schema.Content
	// Matches, if set, is told what the options' names meet.
	Matches *Matches
	// NewParser serves --parse-json, whose values may nest until their record has MaxDepth levels. Without it no field is parsed.
	NewParser func() JSONParser
	MaxDepth  int
}

func (c *Config) takesSource(name string) bool {
	return name != c.Options.RescuedDataColumn && name != rescue.CorruptRecordKey && !slices.Contains(c.Reserved, name)
}

// Plan fills one batch, a file at a time. It belongs to one goroutine.
type Plan struct {
	config    Config
	batch     *column.Batch
	root      *slot
	slots     map[*column.Node]*slot
	foldsCase bool
	// evolving reports that new fields may become columns, so their shape matters.
	evolving bool
	// rescueColumn and corruptColumn are nil where the schema has none.
	rescueColumn, corruptColumn *column.Leaf
	required                    []requirement

	// Of the file in hand:
	shape     *evolve.Shape
	observer  observer
	tallies   []*tally
	constants []*constant
	// misfitFolders are rescued with every row.
	misfitFolders []*constant
	rescuedRows   int64
	// hollowRows are the rescued rows that had nothing rescued but empty objects.
	hollowRows int64

	// Of the row in hand:
	rescued rescue.Writer
	rows    uint64
	objects uint64
	// muted counts the enclosing values that are rescued whole or not at all.
	muted int
	// lastHollow is the last row that had an empty object rescued, and lastInRate the last that had anything else.
	lastHollow, lastInRate uint64

	// endsCorrupt tells CheckRequired that the last row is a corrupt record's.
	endsCorrupt bool

	misfit string
	line   func() int64
	screen screen
	text   []byte
}

// NewPlan returns a plan with an empty batch.
func NewPlan(c Config) (*Plan, error) {
	c.Options.Renames = slices.Clone(c.Options.Renames)
	fieldmeta.EachAlias(c.Type, func(from, to string) {
		c.Options.Renames = append(c.Options.Renames, options.Rename{From: from, To: to})
	})

	screen := screen{maxDepth: c.MaxDepth, matches: c.Matches}
	if c.NewParser != nil {
		screen.parser = c.NewParser()
	} else {
		c.Options.ParseJSON = nil
	}
	names, err := newNameRules(c.Options, ruleBook{matches: c.Matches, markup: c.Traits.Markup})
	if err != nil {
		return nil, err
	}
	names.survey(c.Type)
	mode := c.Options.Evolution
	p := &Plan{
		config: c, batch: column.NewBatch(c.Type, c.Rules), slots: map[*column.Node]*slot{}, screen: screen,
		foldsCase: c.Traits.FoldNames || !c.Options.ReaderCaseSensitive,
		evolving:  c.Sampling || mode != options.RescueNewColumns && mode != options.NoEvolution,
	}
	p.root = p.newSlot(p.batch.Root, nil, nil, names)
	for _, s := range p.root.children {
		s.folder = slices.Contains(c.Folders, s.node.Field.Name)
		if leaf := s.node.Leaf; leaf != nil && leaf.Width == 0 && leaf.Guard != column.GuessedFromNulls && slices.Contains(c.PartitionBy, s.node.Field.Name) {
			leaf.Guard = column.NotEmpty
		}
	}
	if p.rescueColumn, err = p.textColumn(c.Options.RescuedDataColumn); err != nil {
		return nil, err
	}
	if p.corruptColumn, err = p.textColumn(rescue.CorruptRecordKey); err != nil {
		return nil, err
	}
	p.required = requirements(p.batch.Root, nil)
	return p, nil
}

func (p *Plan) column(name string) *column.Node {
	for _, node := range p.batch.Root.Children {
		if node.Field.Name == name {
			return node
		}
	}
	return nil
}

func (p *Plan) textColumn(name string) (*column.Leaf, error) {
	node := p.column(name)
	if node == nil {
		return nil, nil
	}
	if node.Field.Type.Kind != schema.String {
		return nil, fmt.Errorf("column %s is %s, but Silt keeps text there: make it a STRING", name, node.Field.Type)
	}
	return node.Leaf, nil
}

// Batch is where the rows go. Its owner may truncate it between rows.
func (p *Plan) Batch() *column.Batch { return p.batch }

// Shape is what the file has shown so far that the schema does not account for.
func (p *Plan) Shape() *evolve.Shape { return p.shape }

// File is what a plan is told of a file.
type File struct {
	URL       string
	Constants []Constant
	// Line says where the record in hand begins.
	Line func() int64
}

// StartFile forgets the last file's shape and findings.
func (p *Plan) StartFile(f File) error {
	p.rescued.SetFile(f.URL)
	p.line, p.rescuedRows, p.hollowRows = f.Line, 0, 0
	if p.shape == nil || !p.shape.Empty() {
		p.shape = &evolve.Shape{}
	}
	o := p.config.Options
	p.observer = observer{rules: p.config.Rules, maxKeys: o.MaxNewKeys, budget: 50 * o.MaxColumns}
	p.forgetTallies()
	return p.setConstants(f.Constants)
}

// Declare records the columns that a file states, whether or not it has rows.
func (p *Plan) Declare(t schema.Type) {
	if p.root.names.survey(t); !p.evolving {
		return
	}
	if p.config.Traits.Typed {
		declare(p.shape, t, p.root.names)
		return
	}
	for _, f := range t.Fields {
		name := []byte(f.SourceName())
		if k := p.key(p.root, name); k.slot == nil && !k.rule.isExcluded() {
			p.observer.member(p.shape, name, k.rule, p.keyLimit(p.root))
		}
	}
}

// Fill lets a format's fast path append rows, and returns how many it did.
func (p *Plan) Fill(f format.Filler) int {
	if len(p.misfitFolders) > 0 {
		return 0
	}
	rows := f.Fill(p)
	p.stamp(rows)
	return rows
}

// Rest implements format.Target. It declines where the outcome could depend on the members that it does not see.
func (p *Plan) Rest(members value.Value) bool {
	if p.rescueColumn == nil {
		return false
	}
	members = p.Visible(members)
	id := p.resolve(p.root, members)
	for _, m := range p.root.members {
		switch k := m.key; {
		case k.slot == nil:
			seeksRename := m.value.Kind() != value.Null && !isHollow(m.value) || m.earlier >= 0
			if seeksRename && (k.stray == nil || !k.stray.rename.settled()) {
				return false
			}
		case !k.wrongCase && len(k.slot.node.Leaves) > 0 && k.slot.node.Leaves[0].Rows() > p.batch.Rows:
			return false
		}
	}
	p.rows++
	p.members(p.root, id, 0)
	p.keepRescued()
	return true
}

// Row appends a record the general way. It names a column whose value was lost for want of a rescue column, if one was.
func (p *Plan) Row(record value.Value) (misfit string) {
	record = p.Visible(record)
	p.rows++
	p.misfit = ""
	p.object(p.root, record, 0)
	if p.misfit != "" && p.corruptColumn != nil {
		p.text = record.AppendJSON(p.text[:0])
		p.appendText(p.corruptColumn, p.text)
	}
	p.endRow()
	return p.misfit
}

// RescuedRows counts the file's rows that have rescued data and are not corrupt.
func (p *Plan) RescuedRows() int64 { return p.rescuedRows }

// RowsInRate is RescuedRows less those that had nothing rescued but empty objects.
func (p *Plan) RowsInRate() int64 { return p.rescuedRows - p.hollowRows }

// Visible returns a record with its JSON fields parsed, less its excluded fields. It lasts until the next call.
func (p *Plan) Visible(record value.Value) value.Value {
	if !p.root.names.reachesInside() {
		return record
	}
	return p.screen.record(record, p.root.names)
}

// CorruptRow appends a row that holds only the UTF-8 text of a record that did
// not parse. It reports whether the schema had a place for the text.
func (p *Plan) CorruptRow(text []byte) bool {
	p.rows++
	if p.corruptColumn != nil {
		p.appendText(p.corruptColumn, text)
	} else {
		p.rescued.PutCorrupt(text)
	}
	p.endsCorrupt = true
	before := p.rescuedRows
	p.endRow()
	p.rescuedRows = before
	return p.corruptColumn != nil || p.rescueColumn != nil
}

func (p *Plan) endRow() {
	for _, c := range p.misfitFolders {
		p.rescued.Put(c.value.Name(), c.value.AppendJSON)
		p.noteMisfit(c.slot, c.value, rescue.TypeMismatch)
	}
	p.keepRescued()
	p.batch.Rows++
	p.stamp(1)
}

func (p *Plan) keepRescued() {
	if data := p.rescued.Finish(); data != nil && p.rescueColumn != nil {
		p.appendText(p.rescueColumn, data)
		if p.rescuedRows++; p.lastHollow == p.rows && p.lastInRate != p.rows {
			p.hollowRows++
		}
	}
}

func (p *Plan) appendText(leaf *column.Leaf, text []byte) {
	leaf.Pad(p.batch.Rows)
	leaf.AppendText(text, 0)
}
