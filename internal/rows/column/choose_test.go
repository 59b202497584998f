package column_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/testkit/columntest"
)

func TestChosenRowsAreCopiedWhole(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		columns := columntest.Struct(random, 3)
		rows, copied := columntest.NewRows(random, columns), column.NewBatch(columns, nil)
		var want []string
		for range 3 {
			batch, share := rows.Batch(random.IntN(60)), random.Float64()
			var choice column.Choice
			for row, text := range columntest.JSON(batch) {
				if random.Float64() < share {
					choice.Add(row, row+1)
					want = append(want, text)
				}
			}
			for i, node := range copied.Root.Children {
				node.AppendChosen(copied.Rows, batch.Root.Children[i], batch.Rows, &choice)
			}
			copied.Rows += choice.Rows
		}
		if copied.Seal(); !slices.Equal(columntest.JSON(copied), want) {
			t.Fatalf("seed %d: %s: copied\n%q\nwant\n%q", seed, columns, columntest.JSON(copied), want)
		}
	}
}
