package each

import (
	"iter"
	"slices"
)

// aheadChunk is how many items Ahead hands over at once, so that the handing costs little.
const aheadChunk = 256

// Ahead yields the same items, but makes the next ones on another core while the caller works on these.
// An item must stay valid after the next is made. The items just before an error may be left out.
func Ahead[T any](items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var failure error
		chunks, stopped := make(chan []T, 4), make(chan struct{})
		go func() {
			defer close(chunks)
			for chunk, err := range Chunks(items, aheadChunk) {
				if failure = err; err != nil {
					return
				}
				select {
				case chunks <- slices.Clone(chunk):
				case <-stopped:
					return
				}
			}
		}()
		// The caller may close what items reads as soon as its loop ends.
		defer func() {
			close(stopped)
			for open := true; open; {
				_, open = <-chunks
			}
		}()
		for chunk := range chunks {
			for _, item := range chunk {
				if !yield(item, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(*new(T), failure)
		}
	}
}
