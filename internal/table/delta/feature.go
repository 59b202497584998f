package delta

import (
	"slices"

	"github.com/silt/silt/internal/refusal"
)

const (
	featureReader = 3
	featureWriter = 7
)

// feature is a table feature that this package understands.
type feature struct {
	name string
	// reader is set if readers must understand it too.
	reader bool
	// since is the writer version that implies it, if one does.
	since int32
	// obstacle names a use of the feature that this writer can't honour, or returns "".
	obstacle func(Metadata, []column) string
}

// features is every feature that a table may have. Any other is refused. Those that ask something of each row become rules: see rules.go.
var features = []feature{
	{name: "appendOnly", since: 2},
	{name: "invariants", since: 2},
	{name: "checkConstraints", since: 3},
	{name: "changeDataFeed", since: 4, obstacle: changeFeedColumn},
	{name: "generatedColumns", since: 4},
	{name: "columnMapping", since: 5, reader: true},
	{name: "identityColumns", since: 6, obstacle: columnWith("delta.identity.start")},
	{name: "allowColumnDefaults"},
	{name: "clustering"},
	{name: "deletionVectors", reader: true},
	{name: "domainMetadata"},
	{name: "icebergCompatV1", obstacle: enabledBy("delta.enableIcebergCompatV1")},
	{name: "icebergCompatV2", obstacle: enabledBy("delta.enableIcebergCompatV2")},
	{name: "inCommitTimestamp"},
	{name: "rowTracking"},
	{name: "timestampNtz", reader: true},
	{name: "typeWidening", reader: true},
	{name: "typeWidening-preview", reader: true},
	{name: "v2Checkpoint", reader: true},
	{name: "vacuumProtocolCheck", reader: true},
	{name: "variantType", reader: true},
	{name: "variantType-preview", reader: true},
}

func columnWith(key string) func(Metadata, []column) string {
	return func(_ Metadata, columns []column) string {
		if i := slices.IndexFunc(columns, func(c column) bool { return c.Metadata[key] != nil }); i >= 0 {
			return "column " + columns[i].path
		}
		return ""
	}
}

func enabledBy(property string) func(Metadata, []column) string {
	return func(m Metadata, _ []column) string {
		if m.enabled(property) {
			return "property " + property
		}
		return ""
	}
}

func changeFeedColumn(m Metadata, columns []column) string {
	for _, c := range columns {
		if m.enabled(changeFeed) && slices.Contains([]string{"_change_type", "_commit_version", "_commit_timestamp"}, c.path) {
			return "reserved column name " + c.path
		}
	}
	return ""
}

func checkKnown(names []string, verb string) error {
	for _, name := range names {
		if !slices.ContainsFunc(features, func(f feature) bool { return f.name == name }) {
			return refusal.Errorf("Silt can't %s this table: it has the Delta feature %s. Drop the feature, or use another table", verb, name)
		}
	}
	return nil
}

func (p Protocol) checkRead() error {
	if p.Reader > featureReader {
		return refusal.Errorf("Silt can't read this table: it needs Delta reader version %d, and Silt knows up to %d", p.Reader, featureReader)
	}
	return checkKnown(p.ReaderFeatures, "read")
}

// CheckWrite refuses a table that can't be appended to correctly, and names the feature in the way.
func (s *Snapshot) CheckWrite() error {
	if s.Protocol.Writer > featureWriter {
		return refusal.Errorf("Silt can't write to this table: it needs Delta writer version %d, and Silt knows up to %d", s.Protocol.Writer, featureWriter)
	}
	if err := checkKnown(s.Protocol.WriterFeatures, "write to"); err != nil {
		return err
	}
	columns, err := s.log.columns(s.Metadata.SchemaString)
	if err != nil {
		return err
	}
	return checkUse(s.Metadata, columns)
}

func checkUse(m Metadata, columns []column) error {
	const message = "Silt can't write to this table: it uses the Delta feature %s (%s), which Silt can't honour. Remove that, or use another table"
	for _, f := range features {
		if f.obstacle == nil {
			continue
		}
		if use := f.obstacle(m, columns); use != "" {
			return refusal.Errorf(message, f.name, use)
		}
	}
	if use := columnWith("__CHAR_VARCHAR_TYPE_STRING")(m, columns); use != "" {
		return refusal.Errorf(message, "of CHAR and VARCHAR lengths", use)
	}
	return nil
}

// CheckRemove refuses to take files out of a table whose features forbid that, or ask more of it than whole files.
func (s *Snapshot) CheckRemove(dataChange bool) error {
	switch m := s.Metadata; {
	case s.Protocol.has("rowTracking") && m.enabled("delta.enableRowTracking"):
		return refusal.Errorf("Silt can't rewrite this table's files: it uses the Delta feature rowTracking, and the rows would lose their ids")
	case dataChange && m.enabled("delta.appendOnly"):
		return refusal.Errorf("Silt can't change this table's rows: it uses the Delta feature appendOnly. Unset delta.appendOnly first")
	case dataChange && m.enabled(changeFeed):
		return refusal.Errorf("Silt can't change this table's rows: it uses the Delta feature changeDataFeed, and Silt writes no change files. Unset %s first", changeFeed)
	}
	return nil
}

func (p Protocol) has(name string) bool { return slices.Contains(p.WriterFeatures, name) }

// normalized has a list of features, if only an empty one, exactly where its version calls for one.
func (p Protocol) normalized() Protocol {
	list := func(names []string, wanted bool) []string {
		if !wanted {
			return nil
		}
		return append([]string{}, names...)
	}
	p.ReaderFeatures = list(p.ReaderFeatures, p.Reader >= featureReader)
	p.WriterFeatures = list(p.WriterFeatures, p.Writer >= featureWriter)
	return p
}

// with adds a feature, and spells out those that the old versions implied.
func (p Protocol) with(name string) Protocol {
	next := Protocol{featureReader, featureWriter, nil, slices.Clone(p.WriterFeatures)}
	for _, f := range features {
		implied := p.Writer < featureWriter && f.since > 0 && f.since <= p.Writer
		if !p.has(f.name) && (implied || f.name == name) {
			next.WriterFeatures = append(next.WriterFeatures, f.name)
		}
		if f.reader && next.has(f.name) {
			next.ReaderFeatures = append(next.ReaderFeatures, f.name)
		}
	}
	return next
}
