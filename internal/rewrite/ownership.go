package rewrite

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
)

// namesakes are other source files whose rows may have the same path in the table as a file's. The first release wrote paths
// with spelling.Text, which gives caf\xe9.json both for a name with the byte E9 and for one with those four characters.
type namesakes struct {
	// own is the URL of a file whose old-style path (spelling.Text) is this file's path (spelling.Path).
	// old is the URL of a file whose path, in either style, is this file's old-style path.
	own, old string
}

// enlist adds the files to e.set, with their former paths and old-style paths as aliases, and finds their namesakes.
func (e *Erasure) enlist(ctx context.Context, files iter.Seq2[state.Entry, error]) (err error) {
	var respelled []string
	// escaped is the common prefix of the paths that contain \x, cut before the first \x, or nil if none does. Namesakes start with it.
	var escaped *string
	most := int(e.Pool.FileBytes / 4 / bytesPerFile)
	for f, err := range files {
		if err != nil {
			return err
		}
		for _, path := range f.FormerPaths() {
			e.set.alias(path, f.URL)
		}
		if e.set.add(f.URL); e.set.size() > most {
			return refusal.Errorf("more than %s can't be replayed or unloaded at once within --memory-limit: raise it, or take them in parts", display.Count(len(e.set.files)-1, "file"))
		}
		old := spelling.Text(f.URL)
		if before, _, has := strings.Cut(old, `\x`); has {
			for escaped = cmp.Or(escaped, &before); !strings.HasPrefix(before, *escaped); {
				*escaped = (*escaped)[:len(*escaped)-1]
			}
			if old != spelling.Path(f.URL) {
				respelled = append(respelled, f.URL)
			}
		}
	}
	if e.set.seal(); escaped != nil {
		e.namesakes, err = e.findNamesakes(ctx, *escaped, respelled)
	}
	return err
}

// findNamesakes scans the ledger below prefix for loaded files that are outside the set and share a path with a file in it.
// respelled are the set's files whose old-style path differs from their path. It becomes an alias, unless another file shares it.
func (e *Erasure) findNamesakes(ctx context.Context, prefix string, respelled []string) (map[*setFile]namesakes, error) {
	found, byOld := map[*setFile]namesakes{}, map[string][]*setFile{}
	for _, url := range respelled {
		byOld[spelling.Text(url)] = append(byOld[spelling.Text(url)], e.set.of(url))
	}
	for other, err := range e.head.Scan(ctx, prefix, "") {
		if err != nil {
			return nil, err
		}
		text := spelling.Text(other.URL)
		if other.LoadedVersion == "" || !strings.Contains(text, `\x`) || e.set.of(other.URL) != nil {
			continue
		}
		if m := e.set.with(digestOf([]byte(text))); m != nil {
			found[m] = namesakes{other.URL, found[m].old}
		}
		for _, m := range slices.Concat(byOld[text], byOld[spelling.Path(other.URL)]) {
			found[m] = namesakes{found[m].own, other.URL}
		}
	}
	for _, url := range respelled {
		if found[e.set.of(url)].old == "" {
			e.set.alias(spelling.Text(url), url)
		}
	}
	e.set.seal()
	return found, nil
}

// checkOwnership makes sure that the rows that were found are all of the file's, and nobody else's.
// Fewer than were loaded is no fault in itself, since they may have been deleted; nor is more, since they may have been copied.
func (e *Erasure) checkOwnership(f state.Entry) error {
	m := e.set.of(f.URL)
	found, alike, adopted := m.found, e.namesakes[m], f.SchemaVersion == AdoptedSchema
	const cannot = "the rows of %s can't be replaced or unloaded, because "
	switch {
	case found < f.Rows && alike.old != "", found > f.Rows && alike.own != "":
		return refusal.Errorf(cannot+"an earlier release gave them the same path as those of %s: give the two files together",
			spelling.Path(f.URL), spelling.Path(cmp.Or(alike.old, alike.own)))
	case found < f.Rows && e.unnamed, found == 0 && adopted:
		return refusal.Errorf(cannot+"not all of them have that path in column %s: they were loaded without it, or by something that spells paths another way",
			f.URL, e.pathFields.Fields[0].Name)
	case found > f.Rows && f.Rows > 0 && f.Former != "" && !adopted:
		return refusal.Errorf(cannot+"the table has %d rows under its present and former paths, and %d were loaded from it: "+
			"the others may be those of a newer file at %s, and would be lost", f.URL, found, f.Rows, f.FormerPaths()[0])
	// A file adopted from Auto Loader's cloud_files_state has Rows 0, meaning unknown, so finding more rows proves nothing.
	case found > f.Rows && len(e.head.Pipelines) > 1 && (f.Rows > 0 || !adopted):
		return refusal.Errorf(cannot+"the table has %d rows with that path and this pipeline loaded %d: the others may be those of another pipeline, and would be lost. "+
			"Pipelines that read the same files need file-path columns of their own, which --metadata-columns NAME=file_path gives", f.URL, found, f.Rows)
	}
	return nil
}

// AdoptedSchema is the schema version of an adopted file, whose rows were written under none of Silt's.
const AdoptedSchema = -1
