// Package each has the loops that many packages need: over a sequence that can fail, and over a slice in parallel.
// A sequence that it returns ends at its first error.
package each

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
)

// Of yields a slice.
func Of[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := 0; i < len(items) && yield(items[i], nil); {
			i++
		}
	}
}

// Pick yields what convert makes of each item, if it says to keep that.
func Pick[T, R any](items iter.Seq2[T, error], convert func(T) (_ R, keep bool)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		for item, err := range items {
			if err != nil {
				yield(*new(R), err)
				return
			}
			if result, keep := convert(item); keep && !yield(result, nil) {
				return
			}
		}
	}
}

// Within yields all of the sequence that open returns for each item.
func Within[T, R any](items iter.Seq2[T, error], open func(T) iter.Seq2[R, error]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		for item, err := range items {
			if err != nil {
				yield(*new(R), err)
				return
			}
			for result, err := range open(item) {
				if !yield(result, err) || err != nil {
					return
				}
			}
		}
	}
}

// Chunks yields the items up to size at a time. A chunk lasts until the next.
func Chunks[T any](items iter.Seq2[T, error], size int) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var chunk []T
		for item, err := range items {
			if err != nil {
				yield(nil, err)
				return
			}
			if chunk = append(chunk, item); len(chunk) == size {
				if !yield(chunk, nil) {
					return
				}
				chunk = chunk[:0]
			}
		}
		if len(chunk) > 0 {
			yield(chunk, nil)
		}
	}
}

// Parallel calls work for each item, up to limit at once, and returns the results in order. The first error ends work's context.
func Parallel[T, R any](ctx context.Context, limit int, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// All is Parallel for work that goes on whatever becomes of the other items.
func All[T, R any](limit int, items []T, work func(T) R) []R {
	results, _ := Parallel(context.Background(), limit, items, func(_ context.Context, item T) (R, error) { return work(item), nil })
	return results
}
