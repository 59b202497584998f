package column

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/schema"
)

var afterNumber = "," + strings.Repeat("7", len(numberWindow{}))

func TestLeadingDoublesRoundAsTheStandardLibraryDoes(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(5, 5)), 0
	leaf := newLeaf(schema.Of(schema.Double), 1, 0, nil)
	take := func(text string) bool {
		leaf.Reset()
		length := leaf.AppendLeadingDouble([]byte(text+afterNumber), 0)
		if length == 0 {
			return false
		}
		want, _ := strconv.ParseFloat(text, 64)
		if got := binary.LittleEndian.Uint64(leaf.Data); length != len(text) || got != math.Float64bits(want) {
			t.Fatalf("%s: read %d bytes as %v, want %v", text, length, math.Float64frombits(got), want)
		}
		return true
	}
	for range 5 * trials {
		f := random.NormFloat64() * math.Pow10(random.IntN(80)-40)
		if take(strconv.FormatFloat(f, 'g', -1, 64)) {
			taken++
		}
		take(strconv.FormatFloat(f, 'f', random.IntN(26), 64))
		// The hardest numbers are those next to the middle between two doubles.
		middle := new(big.Float).SetPrec(64).Add(big.NewFloat(f), big.NewFloat(math.Nextafter(f, 0)))
		take(middle.Quo(middle, big.NewFloat(2)).Text('e', 15+random.IntN(5)))
		_, text := randomNumber(random)
		take(text)
	}
	if taken < 5*trials*99/100 {
		t.Errorf("only %d of %d usual doubles took the short cut", taken, 5*trials)
	}
	for _, text := range []string{"-", "01.5", "1.", ".5", "1.e3", "1e", "1e+", "1e1000", "9007199254740993", "NaN"} {
		if take(text) {
			t.Errorf("%s took the short cut", text)
		}
	}
}

func TestLeadingLongs(t *testing.T) {
	leaf := newLeaf(schema.Of(schema.Long), 1, 0, nil)
	for text, taken := range map[string]bool{
		"0": true, "-7": true, "12345678": true, "-123456789012345": true,
		"1234567890123456": false, "-": false, "-0": false, "07": false, "1.0": false, "12345678e2": false, "true": false,
	} {
		leaf.Reset()
		length := leaf.AppendLeadingLong([]byte(text+afterNumber), 0)
		if taken != (length > 0) {
			t.Errorf("%s: read %d bytes", text, length)
		} else if taken && (length != len(text) || strconv.FormatInt(View[int64](leaf.Data)[0], 10) != text) {
			t.Errorf("%s: read %d bytes as %v", text, length, View[int64](leaf.Data))
		}
	}
}
