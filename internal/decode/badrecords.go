package decode

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/storage"
)

// badRecord is one line of a file under --bad-records-path. A malformed record has a Line, and a row that an expectation drops has a Row.
type badRecord struct {
	FormatVersion int    `json:"format_version"`
	Path          string `json:"path"`
	Member        string `json:"member,omitempty"`
	Line          int64  `json:"line,omitempty"`
	Row           int64  `json:"row_number,omitempty"`
	Reason        string `json:"reason"`
	Record        string `json:"record"`
}

// badRecords is the upload of one source file's bad records.
type badRecords struct {
	upload  storage.Writer
	encoder *json.Encoder
}

// badRecordsKey comes from the file and its version, so a batch that is tried again files nothing twice.
func (p *Plan) badRecordsKey(f *File) string {
	identity := f.URL + "\n" + f.Version
	// Two pipelines that share the folder find the same records corrupt, but may drop different rows.
	if len(p.Options.Shaping.ExpectOrDrop) > 0 {
		identity += "\n" + p.Table + "\n" + p.Options.State.Pipeline
	}
	name := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("bad_records/%x.json", name[:16])
}

func (d *decoder) fileBadRecord(ctx context.Context, record badRecord) (err error) {
	b, f := &d.bad, d.unit.file
	if b.upload == nil {
		if b.upload, err = d.BadRecords.NewWriter(ctx, d.badRecordsKey(f)); err != nil {
			return fmt.Errorf("writing to --bad-records-path: %w", err)
		}
		b.encoder = json.NewEncoder(b.upload)
		b.encoder.SetEscapeHTML(false)
	}
	record.FormatVersion, record.Path, record.Member = 1, spelling.Path(f.URL), d.member
	return b.encoder.Encode(record)
}

func (b *badRecords) abort() {
	if b.upload != nil {
		b.upload.Abort()
	}
}

// closeBadRecords ends the upload for a file that was read to its end.
func (d *decoder) closeBadRecords(ctx context.Context) error {
	u := d.unit
	if u.Filed = d.bad.upload != nil; u.Filed {
		return d.bad.upload.Close()
	} else if u.file.Filed && d.Writes {
		return d.BadRecords.Delete(ctx, d.badRecordsKey(u.file), "")
	}
	return nil
}
