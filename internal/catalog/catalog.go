// Package catalog finds a table by its name. It has what all catalogs share. Each kind's client is a package below it.
//
// An error that only a person can clear, such as a wrong token or a missing schema, is a refusal. Any other is an outage.
// No error, and nothing that is stored or logged, has a secret in it.
package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
)

// Config names one table of one catalog.
type Config struct {
	Address Address
	Name    Name
	// Location is where a missing table is to be made, as it was typed. If it is empty, the catalog chooses.
	Location string
	// Token and Credential are SILT_CATALOG_TOKEN and SILT_CATALOG_CREDENTIAL.
	Token, Credential string
}

// Format keeps the secrets out of anything that is printed.
func (c Config) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, c.Address.URL(c.Name.String())) }

// Table is one name in a catalog. It is safe for concurrent use, and making one sends no request.
type Table interface {
	// Locate returns where the table's files are, with any credentials that the catalog hands out for them.
	// A catalog of Delta tables returns where a missing table is to be made. The error is fs.ErrNotExist if there is no such place.
	Locate(context.Context) (stores.Location, error)
}

// Delta is a name in a catalog that only lists its tables. Commits go straight to the table's own log.
type Delta interface {
	Table
	// Register makes the catalog list the table with these columns. It sends no request if it has done so already.
	Register(context.Context, table.Metadata) error
}

// Iceberg is a name in a catalog through which every commit goes. The JSON is that of Iceberg's REST protocol.
type Iceberg interface {
	Table
	// Load returns the table's metadata, which the caller must not change. The error is fs.ErrNotExist only if the catalog says that there is no such table.
	Load(context.Context) (json.RawMessage, error)
	// Create makes the table, unpartitioned, and its namespace if need be. The error is fs.ErrExist if there is one.
	Create(ctx context.Context, schema json.RawMessage, properties map[string]string) error
	// Commit sends one request, and again only if it was turned away for an old token.
	// The error is fs.ErrExist if a requirement failed. After any other the commit may yet land.
	Commit(ctx context.Context, requirements, updates json.RawMessage) error
	// MaintainsTables reports that the catalog compacts and expires by itself, and lets nobody else list or delete files.
	MaintainsTables() bool
}
