package table

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/seqname"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

const (
	// formatVersion is the newest that this release reads. It covers manifests and the runs that they name.
	formatVersion = 4
	randomBits    = 20
	// idAttempts bounds the tries at an unused manifest id. So many collisions in a row mean a faulty store, not bad luck.
	idAttempts = 8
	// The suffix is not plain ".json": delta-rs's log clean-up takes any name that ends in twenty digits and ".json" for a commit.
	manifestSuffix      = ".manifest.json"
	manifestDir, runDir = "manifests/", "runs/"
)

// ManifestID names a manifest. It is seq<<randomBits plus random bits, so that writers racing for one seq use different names.
type ManifestID int64

// Seq counts the pipeline's commits before this one.
func (id ManifestID) Seq() int64 { return int64(id) >> randomBits }

func (id ManifestID) key() string {
	return fmt.Sprintf("%s%019d%s", manifestDir, int64(id), manifestSuffix)
}

// Manifest is one state of a pipeline.
type Manifest struct {
	ID      ManifestID `json:"-"`
	Format  int        `json:"format"`
	TableID string     `json:"table_id"`
	Seq     int64      `json:"seq"`
	// Floor is the lowest seq from which a transaction may have started and still commit.
	Floor int64 `json:"floor"`
	// Time is that of the commit, LastLoad of the last one that loaded a file, and LastVacuum of the last clean-up.
	Time       time.Time `json:"time"`
	LastLoad   time.Time `json:"last_load,omitzero"`
	LastVacuum time.Time `json:"last_vacuum"`
	// SchemaVersion is -1 until a schema is stored.
	SchemaVersion int64 `json:"schema_version"`
	// Sources are sorted by Started, newest first.
	Sources []Source     `json:"sources,omitempty"`
	Totals  state.Totals `json:"totals"`
	Retypes []PastRetype `json:"mends,omitempty"`
	Hold    *Hold        `json:"hold,omitempty"`
	Quotes  Quotes       `json:"quotes,omitzero"`
	Keyed   Keyed        `json:"keyed,omitzero"`
	// Erasures are those that the log still quotes, oldest first. Checkpoints leave out the files that were removed up to Forgotten.
	Erasures  []Erasure `json:"erasures,omitempty"`
	Forgotten time.Time `json:"forgotten,omitzero"`
	// Transactions are the ids of the last few that committed, oldest first.
	Transactions []string    `json:"batches"`
	Runs         []state.Run `json:"runs"`
}

// allRuns are the ledger's, and those of the remembered deletes.
func (m Manifest) allRuns() []state.Run { return slices.Concat(m.Runs, m.Keyed.Deletes) }

// PastRetype records a retype. It applies to the files loaded before it: those whose LoadedSeq is below Seq.
type PastRetype struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Detail string    `json:"detail"`
}

// Hold asks other transactions not to commit for a while.
type Hold struct {
	Transaction string    `json:"batch"`
	Until       time.Time `json:"until"`
}

// storedManifest is a manifest as JSON, with the settings that a reader of format 1 goes by.
type storedManifest struct {
	Manifest
	Settings map[string]string `json:"settings,omitempty"`
}

// stored picks the oldest format that can express the manifest, so that older releases can still read it during an upgrade.
func (m Manifest) stored() storedManifest {
	s := storedManifest{Manifest: m}
	s.Sources = respelled(m.Sources, spelling.Path)
	switch {
	case m.Totals.Unloaded > 0, len(m.Erasures) > 0,
		m.Keyed.On() || slices.ContainsFunc(m.Sources, func(source Source) bool { return source.Options["keys"] != "" }):
		s.Format = 4
	case m.Totals.Shaped != state.Shaped{} || slices.ContainsFunc(m.Sources, Source.shapes):
		s.Format = 3
	case len(m.Sources) > 1 || m.Totals.Stuck > 0:
		s.Format = 2
	case len(m.Sources) == 1:
		s.Format, s.Settings = 1, settingsOf(m.Sources[0])
	default:
		s.Format = 1
	}
	return s
}

// writeManifest stores a manifest under a new id, and returns it with that id.
func (t *Table) writeManifest(ctx context.Context, m Manifest) (Manifest, error) {
	stored := m.stored()
	m.Format = stored.Format
	data, err := json.Marshal(stored)
	if err != nil {
		return m, err
	}
	for range idAttempts {
		var random [4]byte
		rand.Read(random[:])
		m.ID = ManifestID(m.Seq<<randomBits | int64(binary.BigEndian.Uint32(random[:])>>(32-randomBits)))
		if err = t.State.Create(ctx, m.ID.key(), data); err == nil {
			return m, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return m, fmt.Errorf("write %s: %w", t.State.URL(m.ID.key()), err)
		}
	}
	return m, fmt.Errorf("write %s: the store says of %d new names in a row that they exist: %s", t.State.URL(m.ID.key()), idAttempts, err.Error())
}

// readManifest fails with fs.ErrNotExist if there is none of that id.
func (t *Table) readManifest(ctx context.Context, id ManifestID) (*Manifest, error) {
	data, err := stores.ReadAll(ctx, t.State, id.key())
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.State.URL(id.key()), err)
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
	case err == nil && (m.Format < 1 || m.Seq != id.Seq()):
		err = errors.New("it is not a whole manifest")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %s", state.ErrUnreadable, t.State.URL(id.key()), err.Error())
	}
	return &m, nil
}

// stateObject is a stored manifest, or part of a run.
type stateObject struct {
	storage.Object
	// began is the seq that clean-up compares with the floor. For a run it is that of the head from which its transaction began.
	// For a manifest it is the manifest's own seq less one.
	began    int64
	manifest ManifestID
}

// listManifests yields the stored manifests from a seq on, oldest first, including old ones and those of commits that never landed.
func (t *Table) listManifests(ctx context.Context, from int64) iter.Seq2[stateObject, error] {
	q := storage.Query{Prefix: manifestDir, After: strings.TrimSuffix(ManifestID(from<<randomBits).key(), manifestSuffix)}
	return t.listState(ctx, q, func(o *stateObject, name string) bool {
		id, err := strconv.ParseInt(strings.TrimSuffix(name, manifestSuffix), 10, 64)
		o.manifest, o.began = ManifestID(id), ManifestID(id).Seq()-1
		return err == nil
	})
}

// listRuns yields the stored parts of runs, oldest first.
func (t *Table) listRuns(ctx context.Context) iter.Seq2[stateObject, error] {
	return t.listState(ctx, storage.Query{Prefix: runDir}, func(o *stateObject, name string) (ok bool) {
		o.began, ok = seqname.Seq(name)
		return ok
	})
}

func (t *Table) listState(ctx context.Context, q storage.Query, recognize func(o *stateObject, name string) bool) iter.Seq2[stateObject, error] {
	return func(yield func(stateObject, error) bool) {
		for stored, err := range t.State.List(ctx, q) {
			if err != nil {
				if !errors.Is(err, fs.ErrNotExist) {
					yield(stateObject{}, fmt.Errorf("list %s: %w", t.State.URL(q.Prefix), err))
				}
				return
			}
			o := stateObject{Object: stored}
			if recognize(&o, strings.TrimPrefix(stored.Key, q.Prefix)) && !yield(o, nil) {
				return
			}
		}
	}
}
