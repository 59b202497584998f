package each

import (
	"errors"
	"iter"
	"math"
	"testing"
)

// counting yields 0 to n-1, and then last if it is an error. It sets ended as it returns.
func counting(n int, last error, ended *bool) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		defer func() { *ended = true }()
		for i := range n {
			if !yield(i, nil) {
				return
			}
		}
		if last != nil {
			yield(0, last)
		}
	}
}

func TestAheadKeepsTheOrderAndEndsAtAnError(t *testing.T) {
	for _, last := range []error{nil, errors.New("damaged")} {
		for _, n := range []int{0, 1, aheadChunk, 10*aheadChunk + 1} {
			var got error
			next := 0
			for item, err := range Ahead(counting(n, last, new(bool))) {
				if got = err; err != nil {
					continue
				}
				if item != next {
					t.Fatalf("item %d of %d is %d", next, n, item)
				}
				next++
			}
			if !errors.Is(got, last) || last == nil && next != n {
				t.Errorf("%d items and then %v gave %d and then %v", n, last, next, got)
			}
		}
	}
}

func TestAheadLeavesNothingRunningAfterABreak(t *testing.T) {
	var ended bool
	for item := range Ahead(counting(math.MaxInt, nil, &ended)) {
		if item == 3 {
			break
		}
	}
	if !ended {
		t.Error("the sequence still runs")
	}
}
