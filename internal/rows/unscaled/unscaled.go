// Package unscaled reads and spells the digits of a decimal, which Parquet, Iceberg and Kafka Connect all store as a whole number: 1250 for 12.50.
package unscaled

import "math/big"

// FromBytes reads a big-endian number in two's complement, of any length.
func FromBytes(stored []byte) *big.Int {
	n := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && int8(stored[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return n
}

// Text spells the decimal that has scale of these digits after its point.
func Text(digits *big.Int, scale int) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(digits, unit).FloatString(scale)
}
