package state

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
)

const (
	// formatVersion is the newest that this release reads. It covers manifests and the runs that they name.
	formatVersion = 2
	randomBits    = 20
	// idAttempts is far more than chance needs. A store that says that every name is taken means something else.
	idAttempts = 8
	// delta-rs's log clean-up takes any name that ends in twenty digits and ".json" for a commit.
	manifestSuffix = ".manifest.json"
)

// ID names a manifest: its seq, and below that random bits which tell rival manifests apart.
type ID int64

// Seq counts the pipeline's commits before this one.
func (id ID) Seq() int64 { return int64(id) >> randomBits }

func (id ID) key() string { return fmt.Sprintf("%s%019d%s", manifestDir, int64(id), manifestSuffix) }

// Manifest is one state of a pipeline.
type Manifest struct {
	ID      ID     `json:"-"`
	Format  int    `json:"format"`
	TableID string `json:"table_id"`
	Seq     int64  `json:"seq"`
	// Floor is the lowest seq from which a batch may have started and still commit.
	Floor int64 `json:"floor"`
	// Time is that of the commit, LastLoad of the last one that loaded a file, and LastVacuum of the last clean-up.
	Time       time.Time `json:"time"`
	LastLoad   time.Time `json:"last_load,omitzero"`
	LastVacuum time.Time `json:"last_vacuum"`
	// SchemaVersion is -1 until a schema is stored.
	SchemaVersion int64 `json:"schema_version"`
	// Sources are in the order of their latest runs, newest first.
	Sources []Source `json:"sources,omitempty"`
	Totals  Totals   `json:"totals"`
	Mends   []Mend   `json:"mends,omitempty"`
	Hold    *Hold    `json:"hold,omitempty"`
	Quotes  Quotes   `json:"quotes,omitzero"`
	// Batches are the ids of the last few batches that committed, oldest first.
	Batches []string `json:"batches"`
	Runs    []Run    `json:"runs"`
}

// Mend records a retype. It concerns the entries whose LoadedSeq is below Seq.
type Mend struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Detail string    `json:"detail"`
}

// Hold asks other batches not to commit for a while.
type Hold struct {
	Batch string    `json:"batch"`
	Until time.Time `json:"until"`
}

// Keys returns the objects that a manifest needs, itself included.
func (m Manifest) Keys() map[string]bool {
	keys := map[string]bool{m.ID.key(): true}
	for _, run := range m.Runs {
		for _, p := range run.Parts {
			keys[p.key()] = true
		}
	}
	return keys
}

// storedManifest is a manifest as JSON, with the settings that a reader of format 1 goes by.
type storedManifest struct {
	Manifest
	Settings map[string]string `json:"settings,omitempty"`
}

// stored takes the oldest format that holds the manifest, so that older processes can go on beside this one during an upgrade.
func (m Manifest) stored() storedManifest {
	s := storedManifest{Manifest: m}
	s.Sources = respelled(m.Sources, spelling.Path)
	if s.Format = 1; len(m.Sources) > 1 || m.Totals.Stuck > 0 {
		s.Format = 2
	} else if len(m.Sources) == 1 {
		s.Settings = settingsOf(m.Sources[0])
	}
	return s
}

// WriteManifest stores a manifest under a new id, and returns it with that id.
func (s *Store) WriteManifest(ctx context.Context, m Manifest) (Manifest, error) {
	stored := m.stored()
	m.Format = stored.Format
	data, err := json.Marshal(stored)
	if err != nil {
		return m, err
	}
	for range idAttempts {
		var random [4]byte
		rand.Read(random[:])
		m.ID = ID(m.Seq<<randomBits | int64(binary.BigEndian.Uint32(random[:])>>(32-randomBits)))
		if err = s.objects.Create(ctx, m.ID.key(), data); err == nil {
			return m, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return m, fmt.Errorf("write %s: %w", s.objects.URL(m.ID.key()), err)
		}
	}
	return m, fmt.Errorf("write %s: the store says of %d new names in a row that they exist: %s", s.objects.URL(m.ID.key()), idAttempts, err.Error())
}

// ReadManifest fails with fs.ErrNotExist if there is none of that id.
func (s *Store) ReadManifest(ctx context.Context, id ID) (Manifest, error) {
	data, err := stores.ReadAll(ctx, s.objects, id.key())
	if err != nil {
		return Manifest{}, fmt.Errorf("read %s: %w", s.objects.URL(id.key()), err)
	}
	stored := storedManifest{Manifest: Manifest{ID: id}}
	err = json.Unmarshal(data, &stored)
	m := stored.Manifest
	if m.Sources = respelled(m.Sources, spelling.URL); m.Sources == nil {
		m.Sources = sourcesOf(stored.Settings)
	}
	switch {
	case m.Format > formatVersion:
		err = fmt.Errorf("it has format %d, and this release reads up to %d. Upgrade Silt", m.Format, formatVersion)
	case err == nil && (m.Format < 1 || m.Seq != id.Seq() || slices.ContainsFunc(m.Runs, Run.malformed)):
		err = errors.New("it is not a whole manifest")
	}
	if err != nil {
		return Manifest{}, s.unreadable(id.key(), err)
	}
	return m, nil
}
