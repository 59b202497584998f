package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/silt/silt/bench/corpus"
)

func init() {
	register("keyed", "100,000 changes into 10 million rows, with recent keys and random ones, against delta-rs's MERGE", keyedChanges)
	register("keyed-large", "the same changes into 100 million rows (needs 25 GB of disk)", keyedLargeTable)
	register("keyed-batches", "10 million random changes into 10 million rows, and 1 million under --memory-limit 96m", keyedLargeBatches)
}

const usualChanges = 100_000

func (b *bench) scaled(count int) int { return int(math.Ceil(float64(count) * b.scale)) }

// once is the bench for work that is too long to repeat.
func (b *bench) once() *bench {
	single := *b
	single.runs = 1
	return &single
}

func keyedChanges(ctx context.Context, b *bench) error {
	t, err := b.loadOrders(ctx, corpus.Orders, b.peers)
	if err != nil {
		return err
	}
	if err := b.raceMerges(ctx, t, corpus.RecentChanges(t.orders.Shape, b.scaled(usualChanges)), b.peers); err != nil {
		return err
	}
	return b.raceMerges(ctx, t, corpus.RandomChanges(t.orders.Shape, b.scaled(usualChanges)), b.peers)
}

func keyedLargeTable(ctx context.Context, b *bench) error {
	t, err := b.loadOrders(ctx, corpus.Orders.Sized("orders-100-files", 10*corpus.Orders.Files, corpus.Orders.RowsPerFile), b.peers)
	if err != nil {
		return err
	}
	if err := b.raceMerges(ctx, t, corpus.RecentChanges(t.orders.Shape, b.scaled(usualChanges)), b.peers); err != nil {
		return err
	}
	// delta-rs is left out, since its memory grows with the rows that it rewrites.
	return b.once().raceMerges(ctx, t, corpus.RandomChanges(t.orders.Shape, b.scaled(usualChanges)), false)
}

func (b *bench) raceMerges(ctx context.Context, t *ordersTables, shape corpus.Shape, withPeer bool) error {
	batch, err := t.batch(shape)
	if err != nil {
		return err
	}
	contenders := []contender{t.silt("Silt, rewriting", batch), t.silt("Silt, deletion vectors", batch, "--deletion-vectors")}
	if withPeer {
		contenders = append(contenders, t.deltaRS(batch))
	}
	results, err := b.race(ctx, contenders...)
	if err != nil {
		return err
	}
	for i, way := range []string{"rewriting", "with deletion vectors"} {
		if withPeer {
			atLeast("speed against delta-rs, "+way, ratio(results[2].wall, results[i].wall), 2, "x")
		}
		atMost("peak memory, "+way, megabytes(results[i].peak), memoryGoalMB, " MB")
	}
	return nil
}

func keyedLargeBatches(ctx context.Context, b *bench) (failures error) {
	t, err := b.loadOrders(ctx, corpus.Orders, false)
	if err != nil {
		return err
	}
	for _, c := range []struct {
		changes int
		limit   int64
	}{{10_000_000, defaultLimit}, {1_000_000, 96 << 20}} {
		batch, err := t.batch(corpus.RandomChanges(t.orders.Shape, b.scaled(c.changes)))
		if err != nil {
			return err
		}
		fmt.Println("  under", limitFlag(c.limit))
		_, rewriting := b.once().under(ctx, c.limit, t.silt("rewriting", batch, limitFlag(c.limit)))
		_, marking := b.once().under(ctx, c.limit, t.silt("with deletion vectors", batch, limitFlag(c.limit), "--deletion-vectors"))
		failures = errors.Join(failures, rewriting, marking)
	}
	return failures
}
