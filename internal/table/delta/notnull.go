package delta

import (
	"encoding/json"
	"slices"

	"github.com/silt/silt/internal/refusal"
)

// checkNotNull lets files into a table with NOT NULL columns only if their statistics prove that they keep to them.
// Statistics say nothing of a struct itself, whose fields may all be null, so whoever writes the rows answers for that.
func (l *Log) checkNotNull(m Metadata, adds []Add) error {
	columns, err := l.columns(m.SchemaString)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.Nullable || len(c.Type.Fields) > 0 {
			continue
		}
		for _, a := range adds {
			if slices.Contains(m.PartitionColumns, c.path) {
				if a.PartitionValues[c.physical[0]] != nil {
					continue
				}
			} else if provedFull(json.RawMessage(a.Stats), append([]string{"nullCount"}, c.physical...)) {
				continue
			}
			return refusal.Errorf("column %s is NOT NULL (the Delta feature invariants), and these rows have a null in it or no statistics to rule one out. "+
				"Nothing was committed. Drop the constraint, or mend the files", c.path)
		}
	}
	return nil
}

// provedFull reports whether the null count at a path is zero.
func provedFull(counts json.RawMessage, path []string) bool {
	var children map[string]json.RawMessage
	if json.Unmarshal(counts, &children) != nil {
		return len(path) == 0 && string(counts) == "0"
	}
	return len(path) > 0 && provedFull(children[path[0]], path[1:])
}
