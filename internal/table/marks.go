package table

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"path"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"
)

// Mark is all the rows of a live data file that are to count as deleted, by their positions in it.
type Mark struct {
	File DataFile
	Rows *roaring64.Bitmap
}

// MarkDeleted stores deletion vectors. A commit that removes each file, and adds the one returned for it, puts them in force.
func (tx *Transaction) MarkDeleted(ctx context.Context, marks []Mark) ([]DataFile, error) {
	tx.firstFile.CompareAndSwap(nil, new(time.Now()))
	return tx.Head.snapshot.MarkDeleted(ctx, tx.Head.newMarksID(tx.seq()), marks)
}

// The name of a file of deletion vectors must be a UUID. Clean-up needs to know whose a file is, and the seq
// from which its transaction began. So the UUID is a checksum of the pipeline's name, the seq, and random bytes.
const (
	marksSeqAt, marksRandomAt = 4, 10
	marksSeqMask              = 1<<(8*(marksRandomAt-marksSeqAt)) - 1
)

func (h *Head) newMarksID(seq int64) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[marksRandomAt-8:], uint64(seq))
	binary.BigEndian.PutUint32(id[:], crc32.ChecksumIEEE([]byte(h.owner())))
	rand.Read(id[marksRandomAt:])
	return id
}

// marksSeq reads the seq back from the name of one of this pipeline's files of deletion vectors.
func (h *Head) marksSeq(name string) (seq int64, ours bool) {
	const idLength = 36
	name = strings.TrimSuffix(name, path.Ext(name))
	id, err := uuid.Parse(name[max(0, len(name)-idLength):])
	return int64(binary.BigEndian.Uint64(id[marksRandomAt-8:]) & marksSeqMask), err == nil && id.ID() == crc32.ChecksumIEEE([]byte(h.owner()))
}
