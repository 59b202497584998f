package ingest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/silt/silt/ingest"
)

func ExampleRun() {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	config := ingest.Config{
		Source:  dir,
		Table:   filepath.Join(dir, "table"),
		Options: map[string]string{"infer-column-types": "true"},
	}
	arrive := func(name, records string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(records), 0o600); err != nil {
			log.Fatal(err)
		}
		result, err := ingest.Run(context.Background(), config)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("files: %d, rows: %d, rescued: %d, new columns: %v\n", result.Files, result.Rows, result.RescuedRows, result.NewColumns)
	}

	arrive("monday.json", `{"id": 1, "amount": 30} {"id": 2, "amount": 45}`)
	arrive("tuesday.json", `{"id": 3, "amount": "n/a", "coupon": "SPRING"}`)
	// Output:
	// files: 1, rows: 2, rescued: 0, new columns: []
	// files: 1, rows: 1, rescued: 1, new columns: [coupon]
}
