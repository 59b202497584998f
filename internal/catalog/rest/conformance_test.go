//go:build jvm

package rest_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/rest"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/iceberg"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func TestConformanceThroughTheReferenceServer(t *testing.T) {
	address, err := catalog.ParseAddress(standin.Start(t, standin.StartIceberg).Catalog())
	if err != nil {
		t.Fatal(err)
	}
	tabletest.Conformance(t, func(t *testing.T) func() table.Log {
		folder := t.TempDir()
		c, err := rest.New(catalog.Config{Address: address, Name: catalog.Name{"suite", strings.ToLower(filepath.Base(t.Name()))}, Location: folder})
		if err != nil {
			t.Fatal(err)
		}
		return func() table.Log { return iceberg.Open(iceberg.Config{Data: stores.NewLocal(folder), Catalog: c}) }
	})
}
