package delta_test

import (
	"testing"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func TestConformance(t *testing.T) { tabletest.Conformance(t, delta.Open) }
