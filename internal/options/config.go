package options

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readConfig passes each setting of a YAML file to add. Values keep the spelling that was typed, so 007 and off stay text.
func readConfig(path string, add func(name, given, origin string) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return Usagef("--config: %w", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return Usagef("%s: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return Usagef("%s must have one 'option: value' on each line, such as 'format: json'", path)
	}
	for i := 0; i < len(root.Content); i += 2 {
		if err := readSetting(path, root.Content[i], root.Content[i+1], add); err != nil {
			return err
		}
	}
	return nil
}

// YAMLSetting is one key of a YAML mapping, and its value.
type YAMLSetting struct{ Key, Value *yaml.Node }

// FromYAML checks some settings of the file at path, and returns them by the names of their flags. An error gives the line.
func FromYAML(path string, given []YAMLSetting) (Settings, error) {
	l := newLayer()
	for _, s := range given {
		if err := readSetting(path, s.Key, s.Value, l.add); err != nil {
			return nil, err
		}
	}
	return l.settings, nil
}

func readSetting(path string, key, node *yaml.Node, add func(name, given, origin string) error) error {
	origin := fmt.Sprintf("%s line %d: %s", path, key.Line, key.Value)
	p, known := find(key.Value)
	given, plain := flatten(node, p)
	switch {
	case known && (!plain || node.Kind != yaml.ScalarNode && node.Kind != yaml.AliasNode && !p.takesSeveral()):
		return Usagef("%s takes one plain value; put it in quotes if it has brackets or a colon", origin)
	case known && node.Tag == "!!null" && node.Value == "":
		return Usagef("%s has no value; write '' for an empty one, and put a value that starts with # in quotes", origin)
	}
	return add(key.Value, given, origin)
}

// takesSeveral reports whether YAML may give the option as a list or a mapping.
func (p option) takesSeveral() bool { return p.value.joiner != "" || p.name == "schema" }

// flatten spells a list or a mapping of scalars as the option's flag would take it.
func flatten(node *yaml.Node, p option) (given string, plain bool) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	joiner := "="
	if p.name == "schema" || p.name == "schema-hints" {
		joiner = " "
	}
	spell := func(text string) string { return text }
	if p.value.indents {
		spell = indent
	}
	var out strings.Builder
	out.WriteString(spell(node.Value))
	for i, item := range node.Content {
		if p.name == "keys" && node.Kind == yaml.MappingNode {
			item = asTableKeys(item, i%2 == 0, p)
		}
		switch {
		case item.Kind != yaml.ScalarNode:
			return "", false
		case node.Kind == yaml.MappingNode && i%2 == 1:
			out.WriteString(joiner)
		case i > 0:
			out.WriteString(cmp.Or(p.value.joiner, ","))
		}
		out.WriteString(spell(item.Value))
	}
	return out.String(), true
}
