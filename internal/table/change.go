package table

import (
	"slices"
	"time"

	"github.com/silt/silt/state"
)

// Change is what a transaction commits: an Append, Replace, Unload, Merge, Compact, Retype or Amend.
// Entries that the transaction has staged go with any of them.
type Change interface{ edit() edit }

// Append adds data files, and records what came of reading some source files.
type Append struct {
	// Operation is shown in the table's history. The default suits loading.
	Operation string
	Files     []DataFile
	// Entries record how the loading of each source file went. A failed attempt keeps the record of rows that were loaded earlier.
	Entries []state.Entry
	// Schema is nil to keep the table's.
	Schema  *Schema
	Sources SourcesEdit
}

// Replace is an Append whose entries take the place of their files' earlier rows.
// Remove may be empty if those rows are already gone, as after a RESTORE.
type Replace struct {
	Append
	Remove []DataFile
}

// Unload takes the rows of some source files out for good. Add has the other rows of Remove. The files' entries are staged.
type Unload struct {
	Remove, Add []DataFile
	// Erases reports that the files have had rows in the table, even if another engine has deleted them since.
	Erases bool
}

// Compact swaps data files for others that have the same rows.
type Compact struct {
	// Of is the head from which Remove was chosen.
	Of          *Head
	Remove, Add []DataFile
	// Suits returns an error if the added files can't be read under the schema that the table has at the commit.
	Suits func(schema string) error
}

// Retype gives the table another schema, and swaps the data files that would not be right under it.
type Retype struct {
	// Of is the head whose data files were examined. Each file that is live at the commit must be in Remove or Kept.
	Of                *Head
	Remove, Add, Kept []DataFile
	Schema            string
	// Detail goes into the manifest's Retypes.
	Detail string
	// Drops reports that it takes values out for good.
	Drops bool
}

// Amend changes the pipeline's state, and nothing of the table's rows.
type Amend struct {
	Operation string
	// Cleaned are the URLs of loaded files that have been deleted from the source, or moved.
	Cleaned []string
	Sources SourcesEdit
}

// Schema is how an Append changes the table's columns.
type Schema struct {
	// On returns the schema to commit, given that of the head that the commit would follow (rule 6).
	On func(headSchema string) (string, error)
	// Version is this schema's number in the schema store, or -1. PartitionBy are the columns by which the new files are partitioned.
	Version     int64
	PartitionBy []string
}

// SourcesEdit returns the pipeline's sources, given a copy of the head's. A nil one keeps them.
type SourcesEdit func(stored []Source) []Source

// edit is any change, in the one form that a commit works with.
type edit struct {
	Append
	remove, kept []DataFile
	cleaned      []string
	// replaces is set by Replace and sameRows by Compact. coversAll, set by Retype, requires every live file to be in remove or kept.
	replaces, sameRows, coversAll bool
	// merge is set by Merge.
	merge *Merge
	// manifest, if set, edits the next manifest, or returns the conflict for which it no longer applies.
	manifest func(*Manifest) error
	// versioned, if set, edits it too, given the table's version that the commit is to make.
	versioned func(m *Manifest, version int64)
	erases    erases
	// expire is the Commit's.
	expire time.Time
}

// erases is what a change takes out for good: see erasure.go.
type erases int

const (
	erasesNothing erases = iota
	erasesRows
	erasesColumns
)

func (e edit) edit() edit    { return e }
func (a Append) edit() edit  { return edit{Append: a} }
func (r Replace) edit() edit { return edit{Append: r.Append, remove: r.Remove, replaces: true} }

func (u Unload) edit() edit {
	e := edit{Append: Append{Operation: "UNLOAD", Files: u.Add}, remove: u.Remove}
	if u.Erases {
		e.erases = erasesRows
	}
	return e
}

func (a Amend) edit() edit {
	return edit{Append: Append{Operation: a.Operation, Sources: a.Sources}, cleaned: a.Cleaned}
}

func (c Compact) edit() edit {
	same := &Schema{Version: -1, PartitionBy: c.Of.PartitionBy, On: func(head string) (string, error) { return head, c.Suits(head) }}
	return edit{Append: Append{Operation: "OPTIMIZE", Files: c.Add, Schema: same}, remove: c.Remove, sameRows: true}
}

func (r Retype) edit() edit {
	schema := &Schema{Version: -1, PartitionBy: r.Of.PartitionBy, On: func(head string) (string, error) {
		if head != r.Of.Schema {
			return "", &Conflict{Outdated, "the table's schema has changed"}
		}
		return r.Schema, nil
	}}
	e := edit{
		Append: Append{Operation: "RETYPE", Files: r.Add, Schema: schema}, remove: r.Remove, kept: r.Kept, coversAll: true,
		manifest: func(m *Manifest) error {
			m.Retypes = append(slices.Clip(m.Retypes), PastRetype{Seq: m.Seq, Time: m.Time, Detail: r.Detail})
			return nil
		},
	}
	if r.Drops {
		e.erases = erasesColumns
	}
	return e
}

// editManifest is a change to nothing but the manifest.
func editManifest(operation string, change func(*Manifest) error) Change {
	return edit{Append: Append{Operation: operation}, manifest: change}
}
