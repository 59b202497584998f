package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// TableKeys are the keys of one routed table.
type TableKeys struct {
	// Table is its captures, joined with "/".
	Table string
	Keys  []string
}

// Of returns the options of one routed table, which has only its own keys. If it has none, CheckKeyed will say so.
func (k Keyed) Of(table string) Keyed {
	if at := k.find(table); at >= 0 {
		k.Keys, k.KeysByTable = k.KeysByTable[at].Keys, nil
	} else if len(k.KeysByTable) > 0 {
		k.unlisted = table
	}
	return k
}

func (k Keyed) find(table string) int {
	return slices.IndexFunc(k.KeysByTable, func(t TableKeys) bool { return t.Table == table })
}

// notPicked is the error for loading a table with the keys of several.
func (k Keyed) notPicked() error {
	if k.unlisted == "" {
		return Usagef("--keys names the keys of several tables, and TABLE is one: give just its columns, or put a capture such as {table} in it")
	}
	var tables []string
	for _, t := range k.KeysByTable {
		tables = append(tables, t.Table)
	}
	hint := ""
	if nearest, similar := Nearest(k.unlisted, tables); similar {
		hint = " (the nearest is " + nearest + ")"
	}
	return Usagef("keys has no entry for the table %s%s: add one, such as %[1]q: id, or leave its files out with exclude-glob", k.unlisted, hint)
}

// keys reads NAMES, or TABLE=NAMES for each of several tables, as in orders=id,lines=order_id,line.
func keys(k *Keyed) value {
	v := names(&k.Keys)
	set, get := v.set, v.get
	v.set = func(s string) (err error) {
		if k.KeysByTable, err = parseKeysByTable(s); len(k.KeysByTable) > 0 || err != nil {
			k.Keys = nil
			return err
		}
		return set(s)
	}
	v.get = func() string {
		var tables []string
		for _, t := range k.KeysByTable {
			tables = append(tables, quoteTable(t.Table)+"="+strings.Join(t.Keys, ","))
		}
		return get() + strings.Join(tables, ",")
	}
	return v
}

// parseKeysByTable returns none for a plain list.
func parseKeysByTable(s string) (tables []TableKeys, err error) {
	for i, item := range split(s, ',') {
		switch sides := split(item, '='); {
		case len(sides) == 1 && sides[0] == item:
			if len(tables) > 0 {
				tables[len(tables)-1].Keys = append(tables[len(tables)-1].Keys, item)
			}
		case len(sides) != 2:
			return nil, fmt.Errorf("%q must be a table, '=' and its keys, such as shop/orders=id", item)
		case len(tables) == 0 && i > 0:
			return nil, errors.New("give either one list of columns for every table, or a list for each, as in shop/orders=id,shop/lines=order_id,line")
		default:
			table := strings.Trim(sides[0], "`")
			if (Keyed{KeysByTable: tables}).find(table) >= 0 {
				return nil, fmt.Errorf("the table %s is given twice", table)
			}
			tables = append(tables, TableKeys{table, sides[1:]})
		}
	}
	return tables, nil
}

func quoteTable(table string) string {
	if strings.ContainsAny(table, ",=") {
		return "`" + table + "`"
	}
	return table
}

// asTableKeys spells one side of a YAML mapping of keys as the flag has it. A table's keys may be a list.
func asTableKeys(node *yaml.Node, isTable bool, p option) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if isTable && node.Kind == yaml.ScalarNode {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: quoteTable(node.Value)}
	}
	if node.Kind == yaml.SequenceNode {
		if list, plain := flatten(node, p); plain {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: list}
		}
	}
	return node
}
