package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Delta and Iceberg store a deletion vector in the same way: its length, a magic number and a bitmap, and a checksum of those two.
const (
	portableMagic = 1681511377
	// VectorFrame is the size of the length and the checksum together.
	VectorFrame = 8
)

// EncodeVector returns a deletion vector as a file has it.
func EncodeVector(rows *roaring64.Bitmap) ([]byte, error) {
	rows.RunOptimize()
	bitmap, err := rows.ToBytes()
	return FrameVector(append(binary.LittleEndian.AppendUint32(nil, portableMagic), bitmap...)), err
}

// FrameVector puts the length and the checksum around a vector, which Delta's log may hold without them.
func FrameVector(bare []byte) []byte {
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(bare))), bare...)
	return binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(bare))
}

// DecodeVector reads a deletion vector, which the log says has so many rows.
func DecodeVector(framed []byte, logged int64) (*roaring64.Bitmap, error) {
	end := len(framed) - 4
	switch {
	case len(framed) < VectorFrame || crc32.ChecksumIEEE(framed[4:end]) != binary.BigEndian.Uint32(framed[end:]):
		return nil, errors.New("it fails its checksum")
	case end < 8 || binary.LittleEndian.Uint32(framed[4:]) != portableMagic:
		return nil, errors.New("it is in an unknown format")
	}
	rows := roaring64.New()
	_, err := rows.ReadFrom(bytes.NewReader(framed[8:end]))
	if err == nil && int64(rows.GetCardinality()) != logged {
		err = fmt.Errorf("it has %d rows, and the log says %d", rows.GetCardinality(), logged)
	}
	return rows, err
}
