package delta

import (
	"context"
	"encoding/ascii85"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
)

// MarkDeleted writes one file of deletion vectors: a version byte, and then each vector.
func (s tableSnapshot) MarkDeleted(ctx context.Context, id uuid.UUID, marks []table.Mark) ([]table.DataFile, error) {
	const fileVersion = 1
	content, marked := []byte{fileVersion}, make([]table.DataFile, len(marks))
	key := vectorFile("", id)
	for i, m := range marks {
		framed, err := table.EncodeVector(m.Rows)
		if err != nil {
			return nil, err
		}
		l := *m.File.Logged.(*logged)
		l.deleted = &DeletionVector{
			StorageType: "u", PathOrInlineDv: encodeZ85(id), Offset: new(int32(len(content))),
			SizeInBytes: int32(len(framed) - table.VectorFrame), Cardinality: int64(m.Rows.GetCardinality()),
		}
		content = append(content, framed...)
		marked[i] = m.File
		marked[i].Logged, marked[i].MarksKey, marked[i].Marked = &l, key, l.deleted.Cardinality
	}
	// The name is unique, so an object that is already there is this one, from a request that was retried.
	if err := s.log.store.Create(ctx, key, content); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("write %s: %w", s.log.store.URL(key), err)
	}
	return marked, nil
}

func encodeZ85(id uuid.UUID) string {
	text := make([]byte, 0, encodedIDLength)
	for group := range len(id) / 4 {
		var digits [5]byte
		if ascii85.Encode(digits[:], id[4*group:4*group+4]) == 1 {
			copy(digits[:], "!!!!!") // Ascii85 has a short form for four zeros, and Z85 has none.
		}
		for _, digit := range digits {
			text = append(text, z85Alphabet[digit-'!'])
		}
	}
	return string(text)
}

// withWideBounds marks statistics whose minimum or maximum may be that of a deleted row. An engine would otherwise answer MAX from them.
func withWideBounds(stats string) string {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(stats), &members) != nil || members == nil {
		return stats
	}
	members["tightBounds"] = json.RawMessage("false")
	return string(spelling.JSON(members))
}
