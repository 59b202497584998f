package pipelines

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/stores"
)

// Route is what a file's key has for each capture in TABLE. Files of one route go to one table.
type Route string

// routeJoiner is in no key: no store allows it in a name that Silt can list.
const routeJoiner = "\x00"

// RouteOf joins the texts that Texts returned.
func RouteOf(texts []string) Route { return Route(strings.Join(texts, routeJoiner)) }

// Texts has one for each capture in TABLE, in order.
func (r Route) Texts() []string { return strings.Split(string(r), routeJoiner) }

// Name is what a map of keys calls the route's table.
func (r Route) Name() string { return strings.Join(r.Texts(), "/") }

var capturePattern = regexp.MustCompile(`\{([\pL_][\pL\pN_]*)(:[^}]*)?\}`)

// template is the part of a TABLE from the first folder that has a capture on, such as {schema}/raw_{table}.
type template struct {
	// form is text without the names, such as {}/raw_{}.
	text, form string
	// captures has, for each in text, its position among the pattern's.
	captures []int
}

// parseTemplate splits a TABLE into its fixed part and the rest.
func parseTemplate(table string, pattern *pathpattern.Pattern) (root string, t *template, err error) {
	whole, params := stores.CutParams(table)
	whole = filepath.ToSlash(whole)
	first := capturePattern.FindStringIndex(whole)
	if first == nil {
		return table, nil, nil // The braces are in a parameter.
	}
	cut := strings.LastIndexByte(whole[:first[0]], '/') + 1
	root, t = whole[:cut], &template{text: strings.TrimRight(whole[cut:], "/")}
	t.form = capturePattern.ReplaceAllString(t.text, "{}")
	switch {
	case strings.HasSuffix(root, "://"):
		return "", nil, errors.New("a capture can't choose the bucket: write its name, as in s3://lake/{table}")
	case slices.ContainsFunc(strings.Split(t.text, "/"), func(name string) bool { return checkName(capturePattern.ReplaceAllString(name, "x")) != nil }):
		return "", nil, fmt.Errorf("from its first capture on, it may have only plain names of folders, and it has %s", t.text)
	case root == "":
		root = "."
	}
	var names []string
	if pattern != nil {
		for _, c := range pattern.Columns() {
			names = append(names, c.Name)
		}
	}
	for _, found := range capturePattern.FindAllStringSubmatch(t.text, -1) {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, found[1]) })
		switch nearest, similar := options.Nearest(found[1], names); {
		case at < 0 && similar:
			return "", nil, fmt.Errorf("--path-pattern has no capture {%s}; the nearest is {%s}", found[1], nearest)
		case at < 0:
			return "", nil, fmt.Errorf("{%s} needs a --path-pattern with that capture, such as '{%[1]s}/**'", found[1])
		case found[2] != "":
			return "", nil, fmt.Errorf("write {%s} alone: a date is spelled as it is in the file's path", found[1])
		}
		t.captures = append(t.captures, at)
	}
	return root + params, t, nil
}

// Route returns the route of a key below the source, if it matches the pattern.
func (e *Entry) Route(key string) (Route, bool) {
	if !e.Routed() {
		return "", true
	}
	all, matches := e.pattern.Texts(key)
	if !matches {
		return "", false
	}
	texts := make([]string, len(e.template.captures))
	for i, at := range e.template.captures {
		texts[i] = all[at]
	}
	return RouteOf(texts), true
}

// Form is the routed part of TABLE without its captures' names, such as {}/raw_{}. With a route, it says whose a table is.
func (e *Entry) Form() string { return e.template.form }

// Folder is where a route's table is below Root. Only TableOf says whether that is safe.
func (e *Entry) Folder(r Route) string {
	if !e.Routed() {
		return ""
	}
	folder := e.Form()
	var out strings.Builder
	for _, text := range r.Texts() {
		var before string
		before, folder, _ = strings.Cut(folder, "{}")
		out.WriteString(before + strings.ReplaceAll(text, "/", "-")) // Only a date has a slash.
	}
	return out.String() + folder
}

// TableOf returns a route's table. A file's name is its writer's to choose, so this refuses a
// route that would lead outside Root, hide in another table, or mean something else on a command line.
func (e *Entry) TableOf(r Route) (Table, error) {
	if !e.Routed() {
		return e.TableAt(""), nil
	}
	if len(r.Texts()) != len(e.template.captures) {
		return Table{}, errors.New("it has a control character")
	}
	folder := e.Folder(r)
	if err := e.checkFolder(folder); err != nil {
		return Table{}, err
	}
	texts := map[int]string{}
	for i, text := range r.Texts() {
		texts[e.template.captures[i]] = text
	}
	// With its captures filled in, the pattern makes no column of them, here and in a later replay.
	t := e.TableAt(folder)
	t.Route, t.Options.Files.PathPattern = r, e.pattern.With(texts)
	t.Options.Keyed = t.Options.Keyed.Of(r.Name())
	narrow, err := pathpattern.Parse(t.Options.Files.PathPattern)
	t.Pattern = routePattern{narrow, e, r}
	return t, err
}

func (e *Entry) checkFolder(folder string) error {
	for name := range strings.SplitSeq(folder, "/") {
		if err := checkName(name); err != nil {
			return err
		}
	}
	if e.Named() {
		if err := e.checkNameOf(folder); err != nil {
			return err
		}
	}
	return e.checkClear(e.rootURL + folder + "/")
}

// longestName leaves room for several such names in a key, which a bucket keeps to 1,024 bytes.
const longestName = 200

// checkName allows a folder's name only if every store, engine and shell takes it as it is.
func checkName(name string) error {
	const special = `\:*?"<>|[]{}%#`
	switch at := strings.IndexAny(name, special); {
	case len(name) > longestName:
		return fmt.Errorf("a folder's name would be longer than %d bytes", longestName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("it has a character that can't be printed")
	case at >= 0:
		return fmt.Errorf("it has the character %c", name[at])
	case strings.Trim(name, ". ") != name || strings.HasPrefix(name, "_"):
		return errors.New("a folder's name would start with _, or start or end with a dot or a space")
	case !filepath.IsLocal(name):
		return errors.New("no folder can have that name")
	}
	return nil
}

// routePattern matches the files of one route. The narrowed pattern alone can match more:
// **/{table}/** routes a/b/1.json to b, and **/a/** matches that too.
type routePattern struct {
	*pathpattern.Pattern
	entry *Entry
	route Route
}

func (p routePattern) Matches(key string) bool {
	if !p.Pattern.Matches(key) {
		return false
	}
	route, matches := p.entry.Route(key)
	return matches && route == p.route
}

func (p routePattern) Prefix() string { return p.Folder() }
