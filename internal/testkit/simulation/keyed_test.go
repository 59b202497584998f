package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

var keyedHappenings = []string{
	"MERGE", "REPLAY", "RETYPE", "OPTIMIZE", "HOLD", "VACUUM", "MERGE LEDGER", foreignOptimize, "foreign vacuum", "lost event", "doubled event", "late event",
	"tie between files", "tie within a file", "repeated file", "file with no key", "change that a delete kept out", "row that came back",
	"row that changed partition", "key retyped", "spill",
}

func TestKeyedWithRewrites(t *testing.T) {
	playSeeds(t, "1-60", func(w *world) { keyedTurmoil(w, false, false) }, keyedHappenings)
}

func TestKeyedWithDeletionVectors(t *testing.T) {
	playSeeds(t, "1-60", func(w *world) { keyedTurmoil(w, true, false) }, append(keyedHappenings, "file marked", "file marked again"))
}

// keyedTurmoil is two days of faults on a keyed table, and then a calm in which it must come to equal the model.
func keyedTurmoil(w *world, vectors, isIceberg bool) {
	k := newKeyedTruth(w, isIceberg)
	dusk := w.began.Add(dayLength)
	w.nights = []night{{dusk, dusk.Add(pick(w.random, nightLengths...))}}
	w.calm, w.fault = w.nights[0].until.Add(dayLength), climate(w.random)
	k.chooseOptions(vectors)

	announce := pick[queue.Queue](w.random, nil, w.work, w.work)
	w.actors.Go(func() { k.produce(announce) })
	for _, a := range []actor{
		{"notifier", [2]int{1, 1}, 3 * time.Second, true, k.notify},
		{"loader", [2]int{1, 3}, 3 * time.Second, true, k.runWorker},
		{"load", [2]int{0, 1}, dayLength / 2, false, k.load},
		{"compact", [2]int{0, 1}, dayLength, false, k.compact},
		{"vacuum", [2]int{0, 1}, dayLength, false, (*process).vacuum},
		{"retype", [2]int{0, 1}, dayLength, false, k.retype},
		{"replay", [2]int{0, 1}, dayLength, false, k.replay},
		{"foreign", [2]int{0, 1}, dayLength / 2, false, k.foreign},
	} {
		run := a.run
		a.run = func(p *process) error { return run(k.enter(p)) }
		for i := range a.copies[0] + w.random.IntN(a.copies[1]-a.copies[0]+1) {
			w.launch(a, fmt.Sprint(a.name, i))
		}
	}
	time.Sleep(time.Until(w.calm))
	for until := w.calm.Add(calmLength); !k.isWhole() && !w.failed(); time.Sleep(time.Second) {
		if time.Now().After(until) {
			w.failf("some files never reached the table")
		}
	}
	k.checkAfresh()
}

func (k *keyedTruth) chooseOptions(vectors bool) {
	o, random := &k.options, k.random
	o.Keyed = options.Keyed{Keys: pick(random, []string{"id"}, []string{"zone", "id"}), SequenceBy: []string{"seq"}, DeleteWhen: "op = 'D'", DeletionVectors: vectors}
	// Without inferred types the sequence is text, in which 10 must still come after 9.
	o.Format.Name, o.Schema.InferColumnTypes = pick(random, "json", "csv"), pick(random, true, true, false)
	o.Files.MaxFilesPerTrigger, o.Files.TriggerInterval, o.Files.BackfillInterval = pick(random, 1, 3, 100), 2*time.Second, 10*time.Second
	o.Service.Parallelism, k.largeFile = pick(random, 1, 2), pick(random, 0, 0, 120)
	// To a tiny target, these files are large, and compaction must find those that overlap.
	o.Service.TargetFileSize = pick(random, o.Service.TargetFileSize, 1500)
	o.Schema.PartitionBy = pick(random, nil, nil, []string{"shop"})
	k.sortBytes = pick[int64](random, 0, 0, 500)
}

// enter gives a process the keyed table's stores.
func (k *keyedTruth) enter(p *process) *process {
	view := func(name string, store storage.Store) storage.Store {
		return stores.Intercept(store, func(ctx context.Context, r stores.Request, do func() error) error {
			creates := r.Op == stores.OpCreate
			c := call{what: name + " " + string(r.Op) + " " + r.Key, repeatable: creates || r.Op == stores.OpDelete, decisive: creates && (isCommit(r.Key) || strings.HasSuffix(r.Key, ".metadata.json"))}
			return p.call(ctx, c, func() error { return k.watch(p.name, store, r, do) })
		})
	}
	if p.data, p.state = view("table", k.table), view("state", k.ledger); k.sortBytes > 0 {
		p.pool.SortBytes = k.sortBytes
	}
	return p
}

func (k *keyedTruth) config(p *process) worker.Config {
	c := p.config()
	c.NewLoader = func(func(int64)) (batch.FileLoader, error) {
		return batch.New(batch.Config{Options: p.options, Source: p.source, Data: p.data, Schemas: p.state, Log: c.Log, Pool: p.pool})
	}
	return c
}

func (k *keyedTruth) notify(p *process) error {
	_, err := worker.Notify(p.ctx, k.config(p), p.work, nil)
	return err
}

func (k *keyedTruth) runWorker(p *process) error {
	_, err := worker.Work(p.ctx, k.config(p), p.work)
	return err
}

// load always rewrites, so that a table with deletion vectors meets both ways.
func (k *keyedTruth) load(p *process) error {
	c := k.config(p)
	c.Options.Keyed.DeletionVectors = false
	_, err := worker.Load(p.ctx, c, nil)
	return err
}

// merged opens the table for a command that has no business before the first changes.
func (p *process) merged() (*table.Table, error) {
	t := p.openTable()
	head, err := t.Head(p.ctx)
	if err == nil && !head.Manifest.Keyed.On() {
		err = errNotStarted
	}
	return t, err
}

func (k *keyedTruth) compact(p *process) error {
	t, err := p.merged()
	if err != nil {
		return err
	}
	if p.dice(p.name).IntN(3) == 0 {
		return compact.Tidy(p.ctx, p.mends(t).Rewriter)
	}
	_, err = compact.Run(p.ctx, p.mends(t).Rewriter)
	return err
}

// retype turns a key, the sequence or a plain column from numbers into text, which sorts in another order, or back.
func (k *keyedTruth) retype(p *process) error {
	t, err := p.merged()
	if err != nil {
		return err
	}
	dice := p.dice(p.name)
	hint := schema.Hint{Path: []string{pick(dice, "id", "id", "seq", "amount")}, Type: schema.Of(pick(dice, schema.String, schema.Long))}
	result, err := mend.Retype(p.ctx, p.mends(t), mend.RetypeRequest{Hints: []schema.Hint{hint}})
	if err == nil && hint.Path[0] == "id" && len(result.Changes) > 0 {
		p.count("key retyped")
	}
	// With every row deleted, nothing shows that the remembered deletes would still match.
	if err != nil && strings.Contains(err.Error(), "might no longer match the deletes") {
		return nil
	}
	return err
}

func (k *keyedTruth) replay(p *process) error {
	t, err := p.merged()
	if err != nil {
		return err
	}
	c := k.config(p)
	_, err = mend.Replay(p.ctx, p.mends(t), mend.ReplayRequest{
		Globs: []string{pick(p.dice(p.name), "*", "[a-h]*", "[q-z]*")}, Sources: []*discovery.Source{c.Source},
		SourceOf:  func(string) (*discovery.Source, error) { return c.Source, nil },
		NewLoader: func(*discovery.Source) (batch.FileLoader, error) { return c.NewLoader(nil) },
	})
	return err
}

// produce uploads files of changes until the calm. Neither their names nor their sequences follow the order in which they come.
func (k *keyedTruth) produce(announce queue.Queue) {
	random := k.dice("producer")
	var last []record
	for n := 0; k.pause(k.ctx, upTo(random, 8*time.Second)) && !k.isCalm(); n++ {
		changes := inventChanges(random, n)
		if last != nil && random.IntN(8) == 0 {
			changes = last
			k.count("repeated file")
		}
		key := fmt.Sprintf("%c%d.%s", 'a'+random.IntN(26), n, k.options.Format.Name)
		k.upload(key, changes)
		last = changes
		if o, _ := k.source.Stat(k.ctx, key); announce != nil {
			k.deliver(announce, queue.Message{Body: fmt.Appendf(nil,
				`{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"landing"},"object":{"key":%q,"size":%d,"eTag":%q}}}]}`, key, o.Size, o.Version)})
		}
	}
}

// changeColumns are those of every file but tip, which only later files have.
var changeColumns = []string{"op", "zone", "id", "seq", "shop", "amount", "tip"}

func inventChanges(random *rand.Rand, file int) (changes []record) {
	// A file's keys lie close together, so that some data files can be passed over.
	first, spread := 4*random.IntN(4)+1, pick(random, 2, 4, 12)
	// A file of only deletes adds no data file, so another batch can learn of it only from the remembered deletes.
	onlyDeletes := file > 0 && random.IntN(4) == 0
	for row := range 1 + random.IntN(6) {
		c := record{"op": "D", "zone": pick(random, "n", "n", "s"), "id": fmt.Sprint(first + random.IntN(spread)), "seq": fmt.Sprint(6 + file/4 + random.IntN(5))}
		// Otherwise the first record is no delete, so that the first file has every column. A delete has only its key and its sequence.
		if !onlyDeletes && (row == 0 || random.IntN(4) > 0) {
			c["op"], c["shop"], c["amount"] = "U", pick(random, "x", "y"), fmt.Sprint(100*file+row)
			if file > 6 {
				c["tip"] = fmt.Sprint(row)
			}
		}
		if row > 0 && random.IntN(50) == 0 {
			delete(c, "id")
		}
		changes = append(changes, c)
	}
	return changes
}

func encodeChanges(format string, changes []record) []byte {
	columns := changeColumns
	if changes[0]["tip"] == "" {
		columns = columns[:len(columns)-1]
	}
	var lines []string
	if format == "csv" {
		lines = append(lines, strings.Join(columns, ","))
	}
	for _, c := range changes {
		var cells []string
		for _, name := range columns {
			switch value := c[name]; {
			case format == "csv":
				cells = append(cells, value)
			case value == "":
			case value[0] <= '9':
				cells = append(cells, fmt.Sprintf("%q:%s", name, value))
			default:
				cells = append(cells, fmt.Sprintf("%q:%q", name, value))
			}
		}
		if lines = append(lines, strings.Join(cells, ",")); format == "json" {
			lines[len(lines)-1] = "{" + lines[len(lines)-1] + "}"
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}
