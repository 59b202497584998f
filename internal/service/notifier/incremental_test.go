package notifier

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestIncrementalListingIsBackedByFullSweeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// run lists once for each new key, and spells a full sweep F and an incremental listing i.
		run := func(mode string, files int, pause time.Duration, fresh ...string) (kinds string) {
			plan, last := incremental{Mode: mode, SweepEvery: time.Hour}, ""
			for _, key := range fresh {
				after := plan.After()
				kinds += map[bool]string{true: "F", false: "i"}[after == ""]
				last = max(last, key)
				plan.Record(listed{After: after, Files: files, Last: last, FirstNew: key})
				time.Sleep(pause)
			}
			return kinds
		}
		rising, falling := strings.Split("abcdefghijk", ""), strings.Split("kjihgfedcba", "")
		for _, c := range [][2]string{
			{run("auto", 1e6, time.Second, rising...), "FFiiiiiiiFi"},
			{run("auto", 1e6, time.Second, falling...), "FFFFFFFFFFF"},
			{run("auto", 10, time.Second, rising...), "FFFFFFFFFFF"},
			{run("false", 1e6, time.Second, rising...), "FFFFFFFFFFF"},
			{run("true", 10, 15*time.Minute, falling...), "FiiiFiiiFii"},
		} {
			if c[0] != c[1] {
				t.Errorf("listings were %s, want %s", c[0], c[1])
			}
		}
	})
}
