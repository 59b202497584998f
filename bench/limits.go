package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/options"
)

// limitScenarios run input that is hard on memory. Unlike a missed goal, a peak past --memory-limit fails them.
var limitScenarios = []string{"many-keys", "wide-keys", "tenants", "giants", "swarm", "workbook", "zip", "keyed-batches"}

func init() {
	register("many-keys", "--partition-by a column of 300,000 values, which is refused", manyKeys)
	register("wide-keys", "3,000 partitions of 200 columns", wideKeys)
	register("tenants", "115 MB over 1,000 partitions, against the same in none", tenants)
	register("giants", "eight files of 60 MB records under --parallelism 8, in each format", giants)
	register("swarm", "300,000 tiny files under --memory-limit 64m, and their replay", swarm)
	register("workbook", "one workbook of 200 MB, with two million shared strings", underLimits(corpus.Workbook, defaultLimit))
	register("zip", "one zip of 5 GB, under the default --memory-limit and under 64m", underLimits(corpus.Zip, defaultLimit, smallLimit))
}

const (
	smallLimit = 64 << 20
	// replayLimit is the small one for a replay of the swarm, which smallLimit has no room for.
	replayLimit = 96 << 20
	usageExit   = 2
)

var defaultLimit = options.Default().Service.MemoryLimit

func limitFlag(limit int64) string { return fmt.Sprintf("--memory-limit=%dm", limit>>20) }

// within prints a peak beside its limit, and returns an error if it is past it.
func within(what string, u usage, limit int64) error {
	const mebibyte = 1 << 20
	atMost("peak memory, "+what, float64(u.peak)/mebibyte, float64(limit)/mebibyte, " MiB")
	if u.peak > limit {
		return fmt.Errorf("%s: a peak of %d MiB under %s", what, u.peak/mebibyte, limitFlag(limit))
	}
	return nil
}

// under measures a contender, and holds its peak to the limit that its flags give it.
func (b *bench) under(ctx context.Context, limit int64, c contender) (usage, error) {
	results, err := b.race(ctx, c)
	if err != nil {
		return usage{}, err
	}
	return results[0], within(c.label, results[0], limit)
}

func manyKeys(ctx context.Context, b *bench) error {
	in, err := b.input(corpus.Keys)
	if err != nil {
		return err
	}
	var failures error
	for _, limit := range []int64{defaultLimit, smallLimit} {
		_, err := b.under(ctx, limit, contender{"refused", func(ctx context.Context) (usage, error) {
			table, err := b.emptied(tableName)
			if err != nil {
				return usage{}, err
			}
			cmd, err := b.silt(ctx, "load", in.dir, table, "--partition-by=key", limitFlag(limit))
			if err != nil {
				return usage{}, err
			}
			u, err := measure(cmd, nil, usageExit)
			if err == nil && !strings.Contains(fmt.Sprint(cmd.Stderr), "too many partitions") {
				err = fmt.Errorf("the load was not refused for its partitions:\n%s", cmd.Stderr)
			}
			return u, err
		}})
		failures = errors.Join(failures, err)
	}
	return failures
}

// partitioned measures a load by the column "key", which has so many values.
func (b *bench) partitioned(ctx context.Context, in input, keys int, limit int64) (usage, error) {
	u, err := b.under(ctx, limit, b.loader("partitioned", load{input: in, flags: []string{"--partition-by=key", limitFlag(limit)}}))
	files, _ := filepath.Glob(filepath.Join(b.scratch, tableName, "key=*", "*.parquet")) // The pattern is sound.
	atMost("files a partition", float64(len(files))/float64(keys), 1.1, "")
	return u, err
}

func wideKeys(ctx context.Context, b *bench) error {
	in, err := b.input(corpus.WideKeys)
	if err == nil {
		_, err = b.partitioned(ctx, in, corpus.WideKeyCount, defaultLimit)
	}
	return err
}

func tenants(ctx context.Context, b *bench) error {
	in, err := b.input(corpus.Tenants)
	if err != nil {
		return err
	}
	plain, err := b.race(ctx, b.loader("not partitioned", load{input: in}))
	if err != nil {
		return err
	}
	roomy, err := b.partitioned(ctx, in, corpus.TenantCount, defaultLimit)
	atMost("time against no partitions", ratio(roomy.wall, plain[0].wall), 4, "x")
	atMost("CPU time against no partitions", ratio(roomy.cpu, plain[0].cpu), 4, "x")
	_, tight := b.partitioned(ctx, in, corpus.TenantCount, smallLimit)
	return errors.Join(err, tight)
}

func giants(ctx context.Context, b *bench) (failures error) {
	flags := map[string][]string{".txt": {"--format=text"}, ".bin": {"--format=binaryFile"}}
	for _, shape := range corpus.Giants() {
		in, err := b.input(shape)
		if err == nil {
			_, err = b.under(ctx, defaultLimit, b.loader(shape.Name, load{input: in, flags: append(flags[shape.Ext], "--parallelism=8")}))
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// underLimits loads a large file under each of some limits.
func underLimits(shape corpus.Shape, limits ...int64) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) (failures error) {
		in, err := b.input(shape)
		if err != nil {
			return err
		}
		for _, limit := range limits {
			_, err := b.under(ctx, limit, b.loader(limitFlag(limit), load{input: in, flags: []string{limitFlag(limit)}}))
			failures = errors.Join(failures, err)
		}
		return failures
	}
}

func swarm(ctx context.Context, b *bench) error {
	in, err := b.input(corpus.Swarm)
	if err != nil {
		return err
	}
	_, failures := b.under(ctx, smallLimit, b.loader("load", load{input: in, flags: []string{limitFlag(smallLimit)}}))
	for _, limit := range []int64{defaultLimit, replayLimit} {
		_, err := b.under(ctx, limit, contender{"replay", func(ctx context.Context) (usage, error) {
			cmd, err := b.silt(ctx, "replay", filepath.Join(b.scratch, tableName), "**", "--json", limitFlag(limit))
			if err != nil {
				return usage{}, err
			}
			var got struct{ Rows int64 }
			u, err := measure(cmd, &got)
			if err == nil && got.Rows != in.Rows() {
				err = fmt.Errorf("replayed %d rows, want %d", got.Rows, in.Rows())
			}
			return u, err
		}})
		failures = errors.Join(failures, err)
	}
	return failures
}
