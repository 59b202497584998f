package iceberg

import (
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"math"

	ice "github.com/apache/iceberg-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/silt/silt/internal/text/spelling"
)

// manifestWriter writes one manifest. iceberg-go's fails on a spec with two decimal fields, and stores
// an empty string as no bound, by which a filter then loses rows.
type manifestWriter struct {
	avro    *ocf.Writer
	content bytes.Buffer
	entries int32
	rows    int64
	// leastSequence is -1 if the entries inherit theirs.
	leastSequence int64
	ranges        []valueRange
}

func newManifestWriter(p *spec, content ice.ManifestContent, formatVersion int) (*manifestWriter, error) {
	text := entrySchema(p, formatVersion)
	parsed, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	w := &manifestWriter{leastSequence: -1, ranges: make([]valueRange, len(p.fields))}
	w.avro, err = ocf.NewWriter(&w.content, parsed, ocf.WithSchema(text), ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)), ocf.WithMetadata(map[string][]byte{
		"schema": spelling.JSON(p.schema), "schema-id": spelling.JSON(p.schema.ID),
		"partition-spec": spelling.JSON(append([]specField{}, p.fields...)), "partition-spec-id": spelling.JSON(p.id),
		"format-version": spelling.JSON(formatVersion), "content": []byte(content.String()),
	}))
	return w, err
}

func (w *manifestWriter) write(p *spec, partition map[string]*string, e storedEntry) error {
	values, err := p.values(partition)
	if err != nil {
		return err
	}
	e.File.Partition = make(map[string]any, len(values))
	for i, f := range p.fields {
		if e.File.Partition[f.avroName], err = avroValue(f.result, values[i]); err != nil {
			return fmt.Errorf("the value of %s: %w", f.term, err)
		}
		w.ranges[i].observe(values[i])
	}
	if e.Status == ice.EntryStatusEXISTING && (w.leastSequence < 0 || *e.Sequence < w.leastSequence) {
		w.leastSequence = *e.Sequence
	}
	w.entries, w.rows = w.entries+1, w.rows+e.File.Rows
	return w.avro.Encode(&e)
}

// valueRange sums up one partition field of a manifest, so that a query can skip the manifest.
type valueRange struct {
	hasNull, hasNaN bool
	least, most     ice.Literal
}

func (r *valueRange) observe(v ice.Literal) {
	single, _ := v.(ice.Float32Literal)
	double, _ := v.(ice.Float64Literal)
	switch {
	case v == nil:
		r.hasNull = true
	case math.IsNaN(float64(single) + float64(double)):
		r.hasNaN = true
	case r.least == nil:
		r.least, r.most = v, v
	case compareValues(v, r.least) < 0:
		r.least = v
	case compareValues(v, r.most) > 0:
		r.most = v
	}
}

func (r *valueRange) stored() (ice.FieldSummary, error) {
	s := ice.FieldSummary{ContainsNull: r.hasNull, ContainsNaN: &r.hasNaN}
	if r.least == nil {
		return s, nil
	}
	lower, lowerErr := r.least.MarshalBinary()
	upper, upperErr := r.most.MarshalBinary()
	// An empty string is a bound, and nil would be written as none.
	s.LowerBound, s.UpperBound = new(append([]byte{}, lower...)), new(append([]byte{}, upper...))
	return s, cmp.Or(lowerErr, upperErr)
}
