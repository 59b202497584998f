package main

import (
	"context"
	"fmt"
	"path/filepath"
)

func init() {
	register("reports", "status, rescued and files on a ledger of ten million files", reportsOnLargeLedger)
}

func reportsOnLargeLedger(ctx context.Context, b *bench) error {
	entries, dir := int(10e6*b.scale), filepath.Join(b.scratch, "table")
	if err := fillLedger(ctx, dir, entries, func(i int) string { return fmt.Sprintf("s3://landing/orders/%012d.json", i) }); err != nil {
		return err
	}
	reporting := func(counts bool, verb string, flags ...string) contender {
		return contender{verb, func(ctx context.Context) (usage, error) {
			cmd, err := b.silt(ctx, append([]string{verb, dir, "--json"}, flags...)...)
			if err != nil {
				return usage{}, err
			}
			if !counts {
				return measure(cmd, nil)
			}
			var got struct{ Files int }
			u, err := measure(cmd, &got)
			if err == nil && got.Files != entries {
				err = fmt.Errorf("%s counted %d files, want %d", verb, got.Files, entries)
			}
			return u, err
		}}
	}
	results, err := b.race(ctx, reporting(true, "status"), reporting(true, "rescued"), reporting(false, "files", "--state=failed"))
	if err != nil {
		return err
	}
	atMost("peak memory", megabytes(max(results[0].peak, results[1].peak, results[2].peak)), 300, " MB")
	return nil
}
