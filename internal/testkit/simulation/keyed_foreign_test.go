package simulation

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/delta"
)

const foreignOptimize = "foreign OPTIMIZE"

// foreign is another engine that looks after a keyed table.
func (k *keyedTruth) foreign(p *process) error {
	if k.iceberg != nil {
		return p.foreignIceberg(k.optimizeIceberg, keepsRows)
	}
	dice, began := p.dice(p.name), time.Now()
	if dice.IntN(3) > 0 {
		return k.optimize(p)
	}
	s, err := delta.NewLog(p.data).Snapshot(p.ctx)
	switch {
	case err != nil || s.Version < 0:
		return err
	case dice.IntN(2) == 0:
		return p.foreignVacuum(s, began)
	}
	return p.foreignCheckpoint(s)
}

// choose picks some files of one partition, and returns their rows that are not deleted, in no order of keys.
func (k *keyedTruth) choose(dice *mathrand.Rand) (joined []liveFile, rows []record) {
	for _, path := range slices.Sorted(maps.Keys(k.live)) {
		if f := k.live[path]; dice.IntN(4) > 0 && (joined == nil || maps.Equal(f.PartitionValues, joined[0].PartitionValues)) {
			joined, rows = append(joined, f), append(rows, f.rows...)
		}
	}
	dice.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return joined, rows
}

func (k *keyedTruth) optimizeIceberg(e *engine) error {
	k.mu.Lock()
	e.metadata, e.live = k.iceberg.fresh(), k.iceberg.liveFiles()
	columns := slices.DeleteFunc(slices.Clone(k.columns), func(c column) bool { return c.path == "_ingested_at" })
	joined, rows := k.choose(e.dice(e.name + " optimize"))
	k.mu.Unlock()
	if joined == nil {
		return nil
	}
	content, err := writeRecords(columns, rows)
	if err != nil {
		return err
	}
	added, err := e.addFile(content, joined[0].entry.DataFile(), int64(len(rows)))
	if err != nil {
		return err
	}
	var removed []string
	for _, f := range joined {
		removed = append(removed, f.Path)
	}
	return e.replace(foreignOptimize, removed, []ice.DataFile{added})
}

// optimize joins the chosen files into one.
func (k *keyedTruth) optimize(p *process) error {
	dice := p.dice(p.name + " optimize")
	k.mu.Lock()
	version, columns := k.version, k.columns
	joined, rows := k.choose(dice)
	k.mu.Unlock()
	if joined == nil {
		return nil
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.path == "_ingested_at" || joined[0].PartitionValues[c.path] != "" })
	content, err := writeRecords(columns, rows)
	key := "part-" + rand.Text() + ".parquet"
	if err == nil {
		err = stores.Put(p.ctx, p.data, key, content)
	}
	if err != nil {
		return err
	}
	commit := fmt.Appendf(nil, `{"commitInfo":{"operation":%q}}`+"\n", foreignOptimize)
	for _, f := range joined {
		members, _ := json.Marshal(f.fileAction)
		commit = fmt.Appendf(commit, `{"remove":{"deletionTimestamp":%d,"dataChange":false,%s}`+"\n", time.Now().UnixMilli(), members[1:])
	}
	members, _ := json.Marshal(fileAction{Path: key, PartitionValues: joined[0].PartitionValues})
	stats := pick(dice, "", fmt.Sprintf(`{"numRecords":%d}`, len(rows)), boundsOfID(columns, rows), boundsOfID(columns, rows))
	commit = fmt.Appendf(commit, `{"add":{"size":%d,"stats":%q,%s}`+"\n", len(content), stats, members[1:])
	return p.data.Create(p.ctx, commitKey(version+1), commit)
}

func boundsOfID(columns []column, rows []record) string {
	textual, spelling := slices.ContainsFunc(columns, func(c column) bool { return c.path == "id" && c.textual }), "%s"
	if textual {
		spelling = "%q"
	}
	byID := func(a, b record) int {
		if textual {
			return cmp.Compare(a["id"], b["id"])
		}
		return cmp.Or(len(a["id"])-len(b["id"]), cmp.Compare(a["id"], b["id"]))
	}
	return fmt.Sprintf(`{"numRecords":%d,"minValues":{"id":`+spelling+`},"maxValues":{"id":`+spelling+`}}`, len(rows), slices.MinFunc(rows, byID)["id"], slices.MaxFunc(rows, byID)["id"])
}

// writeRecords writes columns of text and of whole numbers.
func writeRecords(columns []column, records []record) ([]byte, error) {
	slices.SortFunc(columns, func(a, b column) int { return cmp.Compare(a.path, b.path) }) // As a parquet.Group has them.
	group := parquet.Group{}
	for _, c := range columns {
		node := parquet.Int(64)
		if c.textual {
			node = parquet.String()
		}
		group[c.path] = parquet.FieldID(parquet.Optional(node), c.id)
	}
	rows := make([]parquet.Row, len(records))
	for i, r := range records {
		for at, c := range columns {
			value, defined := parquet.ByteArrayValue([]byte(r[c.path])), 1
			if n, _ := strconv.ParseInt(r[c.path], 10, 64); r[c.path] == "" {
				value, defined = parquet.NullValue(), 0
			} else if !c.textual {
				value = parquet.Int64Value(n)
			}
			rows[i] = append(rows[i], value.Level(0, defined, at))
		}
	}
	var content bytes.Buffer
	w := parquet.NewWriter(&content, parquet.NewSchema("table", group), parquet.PageBufferSize(1024), parquet.WriteBufferSize(0))
	_, err := w.WriteRows(rows)
	err = errors.Join(err, w.Close())
	return content.Bytes(), err
}

// vectorKey names the file of a deletion vector, if there is one.
func vectorKey(dv *delta.DeletionVector) string {
	if dv == nil {
		return ""
	}
	return (&vector{PathOrInlineDv: dv.PathOrInlineDv}).key()
}
