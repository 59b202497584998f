package input

import (
	"fmt"
	"io"
	"math"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

// leastStoredSize is what a smaller file counts as, so that a small file may be as repetitive as it likes.
const leastStoredSize = 256 << 10

var defaultExpansion = options.Default().Format.MaxExpansion

// Allowance is how much one stored file may unpack to, all its layers and members together.
type Allowance struct {
	times       int
	limit, used int64
	// trusting leaves out the outer layer, if that is of a trusted codec.
	trusting bool
}

// NewAllowance applies --max-expansion to a file of some size.
func NewAllowance(storedSize int64, o options.Format) Allowance {
	size := max(storedSize, leastStoredSize)
	return Allowance{times: o.MaxExpansion, limit: size * min(int64(o.MaxExpansion), math.MaxInt64/2/size)}
}

// Spend counts unpacked bytes, and fails the file once they are too many.
func (a *Allowance) Spend(bytes uint64) error {
	if bytes > uint64(a.limit-a.used) {
		return explained{fmt.Errorf("the file unpacks to more than %s, which is over %s times its size; if that is expected, raise --max-expansion",
			display.Bytes(a.limit), display.Number(a.times))}
	}
	a.used += int64(bytes)
	return nil
}

// AwaitOnce waits for room to hold some bytes once. A record of that size would be given room for four copies.
func AwaitOnce(room format.Room, bytes int64) { room.Await(bytes / 4) }

// metered spends an allowance on what a decompressor gives.
type metered struct {
	source    io.Reader
	allowance *Allowance
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if spent := m.allowance.Spend(uint64(n)); spent != nil {
		return 0, spent
	}
	return n, err
}
