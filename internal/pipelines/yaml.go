package pipelines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
)

// reader reads the YAML of one file.
type reader struct {
	Input
	// name is Path without secrets, for errors.
	name      string
	variables map[string]string
}

func newReader(in Input) *reader {
	r := &reader{Input: in, variables: map[string]string{}}
	r.name, _ = stores.CutParams(in.Path)
	for _, pair := range in.Environ {
		name, value, _ := strings.Cut(pair, "=")
		r.variables[name] = value
	}
	return r
}

func (r *reader) errorAt(line int, format string, args ...any) error {
	return options.Usagef("%s line %d: %s", r.name, max(line, 1), fmt.Sprintf(format, args...))
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (r *reader) document(content []byte) (*yaml.Node, error) {
	decoder, root := yaml.NewDecoder(bytes.NewReader(content)), &yaml.Node{Tag: "!!null"}
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			line, cause := 1, err.Error()
			if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
				line, _ = strconv.Atoi(parts[1]) // The library leaves out line 1.
				cause = parts[2]
			}
			return nil, r.errorAt(line, "%s, here or just below. Indent with spaces, and put a value that starts with { or * in quotes", cause)
		case document.Content[0].Tag == "!!null":
		case root.Tag != "!!null":
			return nil, r.errorAt(document.Line, "a second document starts here: put every entry under one pipelines")
		default:
			root = document.Content[0]
		}
	}
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// mapping returns a mapping's keys and values, with those that "<<" merges into it. A node with no value is an empty one.
// For any other node, the error says must.
func (r *reader) mapping(node *yaml.Node, must string) (all []options.YAMLSetting, err error) {
	taken, seen := map[string]bool{}, map[*yaml.Node]bool{}
	var add func(*yaml.Node) error
	add = func(node *yaml.Node) error {
		if node = unalias(node); node.Tag == "!!null" || seen[node] {
			return nil
		} else if seen[node] = true; node.Kind != yaml.MappingNode {
			return r.errorAt(node.Line, "%s", must)
		}
		var merged []*yaml.Node
		lines := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], unalias(pair[1])
			switch first, repeated := lines[key.Value]; {
			case repeated:
				return r.errorAt(key.Line, "%s is given twice, first on line %d", key.Value, first)
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case key.Tag == "!!merge":
				merged = append(merged, value)
			case !taken[key.Value]:
				taken[key.Value], all = true, append(all, options.YAMLSetting{Key: key, Value: value})
			}
			lines[key.Value] = key.Line
		}
		for _, other := range merged {
			if err := add(other); err != nil {
				return err
			}
		}
		return nil
	}
	err = add(node)
	return all, err
}

// variablePattern matches ${NAME}, ${NAME:-default}, the escape $${, and any other ${, which is a mistake.
var variablePattern = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\})?`)

// filled copies a value, or a list or mapping of values, with its variables filled in.
// That happens after the YAML is parsed, so a variable's value is only ever text.
func (r *reader) filled(node *yaml.Node) (filled *yaml.Node, err error) {
	fill := func(node *yaml.Node) *yaml.Node {
		copied := *unalias(node)
		copied.Value = variablePattern.ReplaceAllStringFunc(copied.Value, func(found string) string {
			parts := variablePattern.FindStringSubmatch(found)
			switch value := r.variables[parts[1]]; {
			case found == "$${":
				return "${"
			case parts[1] == "":
				err = r.errorAt(node.Line, "write a variable as ${NAME} or ${NAME:-default}, and $${ for the characters themselves")
			case value != "":
				return value
			case parts[2] != "":
				return parts[2][len(":-"):]
			default:
				// An empty value would turn ${ROOT}/orders into /orders.
				err = r.errorAt(node.Line, "the variable %s is not set, or is empty: set it, or write ${%[1]s:-default}", parts[1])
			}
			return found
		})
		return &copied
	}
	// The deepest value is a mapping of lists. The bound also ends an alias that holds itself.
	var fillDown func(node *yaml.Node, levels int) *yaml.Node
	fillDown = func(node *yaml.Node, levels int) *yaml.Node {
		if node = fill(node); levels > 0 {
			node.Content = slices.Clone(node.Content)
			for i, item := range node.Content {
				node.Content[i] = fillDown(item, levels-1)
			}
		}
		return node
	}
	filled = fillDown(node, 2)
	return filled, err
}

var forAShell = regexp.MustCompile(`^(~|\$[A-Za-z_]\w*)(/|$)`)

// checkNotForAShell refuses a location that starts as only a shell would expand, and so would name a folder "~" or "$HOME".
func (r *reader) checkNotForAShell(location *yaml.Node) error {
	if found := forAShell.FindStringSubmatch(location.Value); found != nil {
		return r.errorAt(location.Line, "no shell reads this file, so write ${%s} for %s", strings.NewReplacer("~", "HOME", "$", "").Replace(found[1]), found[1])
	}
	return nil
}

// resolve makes a relative location start from the file's folder, in whose bucket it then is.
func (r *reader) resolve(location string) string {
	file, params := stores.CutParams(r.Path)
	switch _, err := stores.ParseLocation(location); {
	case err != nil, stores.IsURL(location), filepath.IsAbs(location):
		return location
	case stores.IsURL(file):
		scheme, rest, _ := strings.Cut(file, "://")
		bucket, key, _ := strings.Cut(rest, "/")
		return scheme + "://" + bucket + path.Join("/", path.Dir(key), location) + params
	}
	return absolute(filepath.Join(filepath.Dir(file), location))
}

// folderURL is the URL of the folder that the file is in.
func (r *reader) folderURL() string { return urlOf(r.resolve(".")) }

// absolute leaves a path as it is if the working directory is gone, which opening it will report.
func absolute(location string) string {
	if whole, err := filepath.Abs(location); err == nil && !stores.IsURL(location) {
		return whole
	}
	return location
}
