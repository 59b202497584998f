package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/silt/silt/internal/text/spelling"
)

// Version is one entry of the schema store.
type Version struct {
	Number int64
	// Data has the columns that come from the files' content, and Partition those from key=value folders.
	Data, Partition Type
	Time            time.Time
	// TableVersion is the newest version of the table whose types this entry reflects.
	TableVersion int64
	Changes      []Change
	// AddedIn has the columns that were stored ahead of the table, each with the number of the version that added it.
	// Such a column is uncommitted until a commit uses that version. After that, a table that lacks it has dropped it.
	AddedIn map[string]int64
	// Contents has, by path, the kind of each string column's first values. Columns of Words are left out.
	Contents map[string]Content
}

// ChangeKind says what happened to a column.
type ChangeKind string

// The kinds of change. They are stored.
const (
	Added   ChangeKind = "added"
	Widened ChangeKind = "widened"
	Retyped ChangeKind = "retyped"
	// Merged: the column took over the values of RenamedFrom, which is gone.
	Merged ChangeKind = "merged"
	// Dropped: a retype or another engine has dropped the column from the table, or that engine has renamed it.
	Dropped ChangeKind = "dropped"
)

// Change is one difference from the version before.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Column is a path as FormatPath spells it. From and To are types in DDL.
	Column string `json:"column"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	// File is the source file that caused the change.
	File string `json:"file,omitempty"`
	// RenamedFrom is the column that an added one probably replaces, or that a merged one took over.
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

const formatLine = "v1"

type storedVersion struct {
	Data         string             `json:"dataSchemaJson"`
	Partition    string             `json:"partitionSchemaJson"`
	Time         time.Time          `json:"time,omitzero"`
	TableVersion int64              `json:"tableVersion"`
	Changes      []Change           `json:"changes,omitempty"`
	AddedIn      map[string]int64   `json:"addedIn,omitzero"`
	Contents     map[string]Content `json:"contents,omitempty"`
}

func (v Version) encode() []byte {
	return fmt.Appendf(nil, "%s\n%s\n", formatLine, spelling.JSON(storedVersion{
		Data: StructOf(v.Data.Fields...).JSON(), Partition: StructOf(v.Partition.Fields...).JSON(),
		Time: v.Time.UTC(), TableVersion: v.TableVersion, Changes: v.Changes, AddedIn: v.AddedIn, Contents: v.Contents,
	}))
}

func decodeVersion(number int64, content []byte) (Version, error) {
	line, body, _ := bytes.Cut(content, []byte("\n"))
	if line = bytes.TrimSpace(line); string(line) != formatLine {
		return Version{}, fmt.Errorf("its format is %.20q and this Silt reads %s: if a newer Silt wrote it, upgrade", line, formatLine)
	}
	stored := storedVersion{Partition: StructOf().JSON()}
	if err := json.Unmarshal(body, &stored); err != nil {
		return Version{}, fmt.Errorf("it is damaged: %w", err)
	}
	data, dataErr := ParseJSON(stored.Data)
	partition, partitionErr := ParseJSON(stored.Partition)
	if err := errors.Join(dataErr, partitionErr); err != nil {
		return Version{}, fmt.Errorf("it is damaged: %w", err)
	}
	if data.Kind != Struct || partition.Kind != Struct {
		return Version{}, errors.New("it is damaged: a schema is not a struct")
	}
	if stored.AddedIn == nil {
		// This version was written without addedIn, so rebuild what we can of it from the columns that files added.
		stored.AddedIn = map[string]int64{}
		for _, c := range stored.Changes {
			if c.Kind == Added && c.File != "" {
				stored.AddedIn[c.Column] = number
			}
		}
	}
	return Version{
		Number: number, Data: data, Partition: partition,
		Time: stored.Time, TableVersion: stored.TableVersion, Changes: stored.Changes, AddedIn: stored.AddedIn, Contents: stored.Contents,
	}, nil
}
