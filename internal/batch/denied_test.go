package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// refuseReads makes the source answer each read with what refusal returns.
func (r *rig) refuseReads(refusal func(key string) error) {
	r.config.Source = stores.Intercept(r.config.Source, func(_ context.Context, request stores.Request, do func() error) error {
		if request.Op == stores.OpRead {
			if err := refusal(request.Key); err != nil {
				return err
			}
		}
		return do()
	})
}

func TestALockedFileFailsWithItsReason(t *testing.T) {
	r := newRig(t)
	r.refuseReads(func(key string) error { return map[string]error{"cold.json": storage.ErrLocked}[key] })
	result := r.load(r.put("cold.json", `{"n":1}`), r.put("warm.json", `{"n":2}`))
	same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Failed, decode.Loaded}))
	same(t, "the reason", errors.Is(result.Files[0].Err, storage.ErrLocked), true)
}

func TestADenialIsHeldAgainstAFileOnlyIfOthersAreServed(t *testing.T) {
	for name, c := range map[string]struct {
		denies func(key string, read int) bool
		batch  int
		blamed bool
	}{
		"one of the batch":             {func(key string, _ int) bool { return key == "00.json" }, 2, true},
		"all but the source's last":    {func(key string, _ int) bool { return key != "10.json" }, 3, true},
		"everything":                   {func(string, int) bool { return true }, 3, false},
		"everything, for a moment":     {func(_ string, read int) bool { return read == 1 }, 1, false},
		"everything, after one served": {func(_ string, read int) bool { return read > 1 }, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "schema=n INT", "parallelism=1")
			for i := range 11 {
				r.put(fmt.Sprintf("%02d.json", i), `{"n":1}`)
			}
			reads := make(chan int, 1)
			reads <- 0
			r.refuseReads(func(key string) error {
				read := <-reads + 1
				if reads <- read; c.denies(key, read) {
					return fs.ErrPermission
				}
				return nil
			})
			deferred := 0
			for _, o := range r.load(r.files[:c.batch]...).Files {
				if o.Status == decode.Deferred {
					deferred++
					same(t, "held against "+o.File.Key, errors.Is(o.Err, fs.ErrPermission), c.blamed)
					same(t, "the denial is named", strings.Contains(o.Err.Error(), "permission denied"), true)
				}
			}
			same(t, "some were deferred", deferred > 0, true)
		})
	}
}
