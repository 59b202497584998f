// Package seqname names the objects that a transaction writes. A name carries the seq from which the
// transaction began, so that clean-up can tell an abandoned object from one that may yet be committed.
package seqname

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// New returns a name that is used nowhere else, such as 000000000042-k3j….parquet.
func New(seq int64) string { return Stem(seq) + ".parquet" }

// Stem is such a name without its extension, which may also be .avro.
func Stem(seq int64) string { return fmt.Sprintf("%012d-%s", seq, strings.ToLower(rand.Text())) }

// Seq reads the seq back from such a name.
func Seq(name string) (seq int64, ok bool) {
	name, extension, _ := strings.Cut(name, ".")
	ok = extension == "parquet" || extension == "avro"
	digits, random, _ := strings.Cut(name, "-")
	seq, err := strconv.ParseInt(digits, 10, 64)
	return seq, ok && err == nil && len(digits) == 12 && random != "" && !strings.ContainsAny(random, "-./")
}
