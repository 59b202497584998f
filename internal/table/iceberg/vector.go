package iceberg

import (
	"bytes"
	"context"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	ice "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/google/uuid"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

// rowPositionID is the id of the metadata column _pos, which a vector is a set of.
const rowPositionID = 2147483645

// MarkDeleted writes one Puffin file of deletion vectors. The commit that adds them takes the table to format version 3.
func (s *snapshot) MarkDeleted(ctx context.Context, id uuid.UUID, marks []table.Mark) ([]table.DataFile, error) {
	var content bytes.Buffer
	w, err := puffin.NewWriter(&content)
	if err != nil {
		return nil, err
	}
	key, marked := dataDir+"deletes-"+id.String()+".puffin", make([]table.DataFile, len(marks))
	for i, m := range marks {
		l, rows := *m.File.Logged.(*logged), int64(m.Rows.GetCardinality())
		vector, err := table.EncodeVector(m.Rows)
		if err != nil {
			return nil, err
		}
		// The snapshot and the sequence number are not known yet, and the format has -1 for that.
		blob, err := w.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: -1, SequenceNumber: -1, Fields: []int32{rowPositionID},
			Properties: map[string]string{"referenced-data-file": l.path, "cardinality": strconv.FormatInt(rows, 10)},
		}, vector)
		if err != nil {
			return nil, err
		}
		l.vector = &deleteFile{path: s.pathOf(key), key: key, rows: rows, target: l.path, offset: blob.Offset, length: blob.Length}
		marked[i] = m.File
		marked[i].Logged, marked[i].MarksKey, marked[i].Marked = &l, key, rows
	}
	if err := w.Finish(); err != nil {
		return nil, err
	}
	for _, f := range marked {
		f.Logged.(*logged).vector.size = int64(content.Len())
	}
	return marked, s.put(ctx, storedFile{key, content.Bytes()})
}

// describeVector returns a manifest's record of a marked file's new vector.
func describeVector(v *deleteFile) fileRecord {
	return fileRecord{
		Content: ice.EntryContentPosDeletes, Path: v.path, Format: ice.PuffinFile, Rows: v.rows, Size: v.size,
		Target: &v.target, Offset: &v.offset, Length: &v.length,
	}
}

func (l *logged) readVector(ctx context.Context, d *deleteFile, rows *roaring64.Bitmap) error {
	framed, err := stores.ReadRange(ctx, l.store, d.key, storage.Range{Offset: d.offset, Length: d.length})
	if err != nil {
		return err
	}
	own, err := table.DecodeVector(framed, d.rows)
	if err == nil {
		rows.Or(own)
	}
	return err
}
