package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	ice "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/storage"
)

// filePathID is the id of the column file_path in a file of position deletes.
const filePathID = 2147483546

// deleteFile is a deletion vector, or a file of position or equality deletes.
type deleteFile struct {
	path, key, manifest  string
	sequence, rows, size int64
	// target is the one data file that it applies to, if there is only one. Otherwise least and most may bound their paths.
	target      string
	least, most []byte
	byEquality  bool
	// offset and length are a vector's place in its file.
	offset, length int64
	// unreadable says why Silt can't tell which rows it deletes.
	unreadable error
}

func (d *deleteFile) isVector() bool { return d.length > 0 }

// id tells apart the vectors that share a file.
func (d *deleteFile) id() string { return fmt.Sprint(d.path, "@", d.offset) }

func entryID(e entry) string {
	if e.manifest.ManifestContent() == ice.ManifestContentData {
		return e.path()
	}
	d := deleteFile{path: e.path()}
	if offset := e.DataFile().ContentOffset(); offset != nil {
		d.offset = *offset
	}
	return d.id()
}

// deleteIndex finds the deletes that apply to a data file.
type deleteIndex struct {
	snapshot *snapshot
	// byTarget is by a data file's path. byPartition has the others, and under "" those that apply to every partition.
	byTarget, byPartition map[string][]*deleteFile
}

func (s *snapshot) indexDeletes(ctx context.Context, manifests []ice.ManifestFile) (*deleteIndex, error) {
	x := &deleteIndex{s, map[string][]*deleteFile{}, map[string][]*deleteFile{}}
	for e, err := range s.entries(ctx, manifests) {
		if err != nil {
			return nil, err
		}
		d, partition := s.deleteFile(e), x.partitionOf(e)
		if p := s.specs[int(e.DataFile().SpecID())]; d.byEquality && (p == nil || len(p.terms()) == 0) {
			partition = ""
		}
		if d.target != "" {
			x.byTarget[d.target] = append(x.byTarget[d.target], d)
		} else {
			x.byPartition[partition] = append(x.byPartition[partition], d)
		}
	}
	return x, nil
}

func (s *snapshot) deleteFile(e entry) *deleteFile {
	f := e.DataFile()
	d := &deleteFile{
		path: f.FilePath(), manifest: e.manifest.FilePath(), sequence: e.SequenceNum(), rows: f.Count(), size: f.FileSizeBytes(),
		least: f.LowerBoundValues()[filePathID], most: f.UpperBoundValues()[filePathID], byEquality: f.ContentType() == ice.EntryContentEqDeletes,
	}
	if target := f.ReferencedDataFile(); target != nil {
		d.target = *target
	} else if d.least != nil && bytes.Equal(d.least, d.most) {
		d.target = string(d.least)
	}
	switch d.key, d.unreadable = s.keyOf(d.path); {
	case d.byEquality:
		d.unreadable = refusal.Errorf("it has equality deletes, which Silt does not apply: compact the table with the engine that wrote them")
	case f.FileFormat() == ice.PuffinFile && f.ContentOffset() != nil && f.ContentSizeInBytes() != nil:
		d.offset, d.length = *f.ContentOffset(), *f.ContentSizeInBytes()
	case f.FileFormat() != ice.ParquetFile:
		d.unreadable = refusal.Errorf("it has deletes in %s, which Silt does not read: compact the table with the engine that wrote them", f.FileFormat())
	}
	return d
}

func (x *deleteIndex) partitionOf(e entry) string {
	id := int(e.DataFile().SpecID())
	if p := x.snapshot.specs[id]; p != nil {
		return fmt.Sprint(id, " ", string(spelling.JSON(p.texts(e.DataFile()))))
	}
	return fmt.Sprint(id)
}

// of follows the specification's rules for scan planning. A vector has all the positions that earlier files had.
func (x *deleteIndex) of(e entry) []*deleteFile {
	deletes := x.byTarget[e.path()]
	if len(x.byPartition) > 0 {
		deletes = slices.Concat(deletes, x.byPartition[x.partitionOf(e)], x.byPartition[""])
	}
	path := []byte(e.path())
	return slices.DeleteFunc(slices.Clone(deletes), func(d *deleteFile) bool {
		return d.sequence < e.SequenceNum() || d.byEquality && d.sequence == e.SequenceNum() ||
			d.least != nil && bytes.Compare(path, d.least) < 0 || d.most != nil && bytes.Compare(path, d.most) > 0
	})
}

// logged is a table.Logged.
type logged struct {
	store          storage.Store
	path, manifest string
	spec           int
	deletes        []*deleteFile
	// vector, if set, is yet to be committed. It takes the place of deletes.
	vector *deleteFile
}

func (l *logged) inForce() []*deleteFile {
	if l.vector != nil {
		return []*deleteFile{l.vector}
	}
	return l.deletes
}

func (l *logged) ID() string {
	var ids []string
	for _, d := range l.inForce() {
		ids = append(ids, d.id())
	}
	slices.Sort(ids)
	return strings.Join(append(ids, l.path), " ")
}

func (l *logged) DeletedRows(ctx context.Context) (rows *roaring64.Bitmap, err error) {
	deletes := l.inForce()
	if len(deletes) == 0 {
		return nil, nil
	}
	rows = roaring64.New()
	for _, d := range deletes {
		if err = d.unreadable; err == nil && d.isVector() {
			err = l.readVector(ctx, d, rows)
		} else if err == nil {
			err = l.readPositions(ctx, d, rows)
		}
		if err != nil {
			return nil, fmt.Errorf("read its deletes in %s: %w", d.path, err)
		}
	}
	return rows, nil
}

func (l *logged) readPositions(ctx context.Context, d *deleteFile, rows *roaring64.Bitmap) error {
	type position struct {
		Path string `parquet:"file_path"`
		Row  int64  `parquet:"pos"`
	}
	file, err := parquet.OpenFile(stores.ReaderAt(ctx, l.store, d.key, ""), d.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<20))
	if err != nil {
		return err
	}
	for _, name := range []string{"file_path", "pos"} {
		if _, has := file.Schema().Lookup(name); !has {
			return errors.New("it has no column " + name)
		}
	}
	reader, some, total := parquet.NewGenericReader[position](file), make([]position, 1024), int64(0)
	defer reader.Close()
	for err == nil {
		var n int
		n, err = reader.Read(some)
		for _, p := range some[:n] {
			if total++; p.Path == l.path {
				rows.Add(uint64(p.Row))
			}
		}
	}
	if errors.Is(err, io.EOF) && total == d.rows {
		return nil
	}
	return fmt.Errorf("after %d of its %d rows: %w", total, d.rows, err)
}
