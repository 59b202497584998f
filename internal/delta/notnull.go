package delta

import (
	"encoding/json"
	"slices"
)

// checkNotNull lets files into a table with NOT NULL columns only if their statistics prove that they keep to them.
func (l *Log) checkNotNull(m Metadata, adds []Add) error {
	columns, err := l.columns(m.SchemaString)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.Nullable {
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
			return refuse("column %s is NOT NULL (the Delta feature invariants), and these rows have a null in it or no statistics to rule one out. "+
				"Nothing was committed. Drop the constraint, or mend the files", c.path)
		}
	}
	return nil
}

// provedFull reports whether the null count at a path is zero. A struct is full if any of its fields is.
func provedFull(counts json.RawMessage, path []string) bool {
	var children map[string]json.RawMessage
	if json.Unmarshal(counts, &children) != nil {
		return len(path) == 0 && string(counts) == "0"
	}
	if len(path) > 0 {
		return provedFull(children[path[0]], path[1:])
	}
	for _, child := range children {
		if provedFull(child, nil) {
			return true
		}
	}
	return false
}
