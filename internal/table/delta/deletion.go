package delta

import (
	"bytes"
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	// portableMagic starts a bitmap.
	portableMagic = 1681511377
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
		return bitmap[:max(0, min(size, len(bitmap)))], err
	}
	key, err := dv.key(data)
	if err != nil {
		return nil, err
	}
	// The bitmap lies between its length and its checksum.
	span := storage.Range{Offset: 1, Length: int64(size) + 8}
	if dv.Offset != nil {
		span.Offset = int64(*dv.Offset)
	}
	framed, err := stores.ReadRange(ctx, data, key, span)
	if err != nil {
		return nil, err
	}
	if size < 0 || len(framed) != size+8 || crc32.ChecksumIEEE(framed[4:4+size]) != binary.BigEndian.Uint32(framed[4+size:]) {
		return nil, fmt.Errorf("%s fails its checksum", data.URL(key))
	}
	return framed[4 : 4+size], nil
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
	rows := roaring64.New()
	bitmap, err := dv.read(ctx, data)
	if err == nil && (len(bitmap) < 4 || binary.LittleEndian.Uint32(bitmap) != portableMagic) {
		err = errors.New("it is in an unknown format")
	}
	if err == nil {
		_, err = rows.ReadFrom(bytes.NewReader(bitmap[4:]))
	}
	if err == nil && int64(rows.GetCardinality()) != dv.Cardinality {
		err = fmt.Errorf("it has %d rows, and the log says %d", rows.GetCardinality(), dv.Cardinality)
	}
	return rows, err
}
