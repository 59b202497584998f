package delta

import (
	"context"
	"encoding/ascii85"
	"fmt"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

const (
	// A file of vectors is named by a UUID, which the log spells in Z85.
	encodedIDLength = 20
	z85Alphabet     = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

// DeletionVector says where the deleted rows of a data file are listed.
type DeletionVector struct {
	StorageType    string `json:"storageType" parquet:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv" parquet:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty" parquet:"offset"`
	SizeInBytes    int32  `json:"sizeInBytes" parquet:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality" parquet:"cardinality"`
}

func (dv *DeletionVector) read(ctx context.Context, data storage.Store) ([]byte, error) {
	size := int(dv.SizeInBytes)
	if dv.StorageType == "i" {
		bitmap, err := decodeZ85(dv.PathOrInlineDv)
		return table.FrameVector(bitmap[:max(0, min(size, len(bitmap)))]), err
	}
	key, err := dv.key(data)
	if err != nil {
		return nil, err
	}
	span := storage.Range{Offset: 1, Length: int64(max(size, 0)) + table.VectorFrame}
	if dv.Offset != nil {
		span.Offset = int64(*dv.Offset)
	}
	return stores.ReadRange(ctx, data, key, span)
}

func (dv *DeletionVector) key(data storage.Store) (string, error) {
	if dv.StorageType == "p" {
		return keyOf(data, dv.PathOrInlineDv)
	}
	split := len(dv.PathOrInlineDv) - encodedIDLength
	if dv.StorageType != "u" || split < 0 {
		return "", fmt.Errorf("%s%s is no known kind of location", dv.StorageType, dv.PathOrInlineDv)
	}
	raw, err := decodeZ85(dv.PathOrInlineDv[split:])
	if err != nil {
		return "", err
	}
	id, err := uuid.FromBytes(raw)
	return vectorFile(dv.PathOrInlineDv[:split], id), err
}

func vectorFile(folder string, id uuid.UUID) string {
	return path.Join(folder, "deletion_vector_"+id.String()+".bin")
}

// decodeZ85 decodes Ascii85 in ZeroMQ's alphabet.
func decodeZ85(text string) ([]byte, error) {
	standard := strings.Map(func(r rune) rune {
		if i := strings.IndexRune(z85Alphabet, r); i >= 0 {
			return '!' + rune(i)
		}
		return '~'
	}, text)
	out := make([]byte, len(text)+4)
	n, _, err := ascii85.Decode(out, []byte(standard), true)
	return out[:n], err
}

// rows reads the positions of the deleted rows.
func (dv *DeletionVector) rows(ctx context.Context, data storage.Store) (*roaring64.Bitmap, error) {
	framed, err := dv.read(ctx, data)
	if err != nil {
		return nil, err
	}
	return table.DecodeVector(framed, dv.Cardinality)
}
