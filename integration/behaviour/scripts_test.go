// Package behaviour checks formats, schemas and rescue through the real binary, reading each table back with delta-rs.
package behaviour

import (
	"testing"

	"github.com/silt/silt/integration/harness"
)

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata") }
