package delta_test

import (
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func TestConformance(t *testing.T) {
	tabletest.Conformance(t, func(*testing.T) func() table.Log {
		store := stores.NewMemory("table")
		return func() table.Log { return delta.Open(store) }
	})
}
