package corpus

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/uuid"
)

// random draws values as real data has them: a few are common and most are rare.
type random struct{ *rand.Rand }

// skewed returns a number below n, with a chance that falls as in Zipf's law.
func (r random) skewed(n int) int { return int(math.Pow(float64(n+1), r.Float64())) - 1 }

func (r random) pick(from []string) string { return from[r.skewed(len(from))] }

func (r random) chance(p float64) bool { return r.Float64() < p }

// around returns a log-normal value with the given median.
func (r random) around(median float64) float64 { return median * math.Exp(0.8*r.NormFloat64()) }

func (r random) uuid() string {
	var id uuid.UUID
	binary.LittleEndian.PutUint64(id[:], r.Uint64())
	binary.LittleEndian.PutUint64(id[8:], r.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id.String()
}

// moment returns the time of the nth record: rising, but a little out of order.
func (r random) moment(n int, step time.Duration) time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n)*step + time.Duration(r.Int64N(int64(50*step))))
}

// scatter turns a rank into an identifier whose size says nothing of how common it is.
func scatter(rank int) uint32 { return uint32(rank+1) * 2654435761 }

// appendWord draws from a language of 5,000 words.
func (r random) appendWord(line []byte) []byte {
	letters := scatter(r.skewed(5000))
	for range 2 + letters%7 {
		line, letters = append(line, "etaoinshrdlucmfw"[letters>>28]), letters<<4
	}
	return line
}

var (
	countries = strings.Fields("US IN DE GB BR JP FR CA MX ID ES IT AU KR NL PL TR SE NG AR ZA CH VN EG NO")
	words     = strings.Fields(`garden lamp steel cotton travel kitchen wireless classic oak winter compact leather glass outdoor
		kids pro mini desk chair bottle jacket cable filter blanket speaker mug boots shelf camera tent knife pillow watch rug`)
	cities = strings.Split("London,New York,Mumbai,São Paulo,Berlin,東京,Paris,Toronto,Ciudad de México,Jakarta,Madrid,München,Sydney,Kraków,Lagos", ",")
	names  = strings.Fields("Maria Wei James Fatima José Anna Noah Priya Yuki Olu Zoë Lars Amir Chloé Ivan Mei Omar Sofia Liam Aisha")
)
