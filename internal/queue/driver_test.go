package queue

import (
	"testing"
	"testing/synctest"
	"time"
)

// The suite that every queue passes is in integration/clouds.

func TestPollReturnsLongBeforeALeaseCouldEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for perRequest, want := range map[time.Duration]int{time.Millisecond: 995, 400 * time.Millisecond: 40} {
			messages, err := Poll(t.Context(), 995, 10, time.Minute, func(n int, _ time.Duration) ([]Message, error) {
				time.Sleep(perRequest)
				return make([]Message, n), nil
			})
			if len(messages) != want || err != nil {
				t.Errorf("at %v a request: %d messages, %v; want %d", perRequest, len(messages), err, want)
			}
		}
	})
}
