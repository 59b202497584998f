// Package oracle lets tests check Silt's output with readers that are not ours:
// delta-rs, PyIceberg, pyarrow, DuckDB, fastavro and Spark. They run in one Python process
// for each test binary, because they are slow to start.
//
// Values come back as JSON has them, with numbers as json.Number. A timestamp is
// "2026-03-04T05:06:07Z" or "2026-03-04T05:06:07.120000Z", a date "2026-03-04", a
// decimal "12.50", binary its hex digits, and a float that is not finite "NaN",
// "Infinity" or "-Infinity". Structs and maps are objects.
package oracle

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/silt/silt/internal/testkit/tools"
)

var (
	//go:embed server.py
	serverSource string
	//go:embed iceberg.py
	icebergSource string
	//go:embed spark.py
	sparkSource string
)

var errNotInstalled = errors.New("an outside reader is not installed")

// Python runs a snippet as Run does, and ends the test if it fails.
func Python(t tools.T, code string, args, result any) {
	t.Helper()
	require(t, Run(code, args, result))
}

func require(t tools.T, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) {
		tools.Missing(t, err)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run runs a snippet of Python, in which the variable args holds args, and decodes
// what it leaves in the variable result into result, unless that is nil. A snippet
// may call delta(table), duck(), duck_with(extensions...), duck_with_delta() and rows(arrow_table),
// which server.py defines, and iceberg(table), rest_catalog(url), duck_iceberg(table) and duck_with_iceberg(), which
// iceberg.py does. Behind the build tag jvm it may call spark(), spark_rows(query) and java_table(name), from spark.py.
func Run(code string, args, result any) error {
	return request{Code: code, Args: args}.run(result)
}

func (r request) run(result any) error {
	reply, err := shared.call(r)
	switch {
	case err != nil:
		return err
	case reply.Missing != "":
		return fmt.Errorf("%w: Python has no module %s (see `make help`)", errNotInstalled, reply.Missing)
	case reply.Error != "":
		return errors.New(reply.Error)
	case result == nil:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(reply.Result))
	decoder.UseNumber()
	return decoder.Decode(result)
}

type request struct {
	ID   int    `json:"id"`
	Code string `json:"code"`
	Args any    `json:"args"`
	// Concurrent lets later snippets run before this one ends.
	Concurrent bool `json:"concurrent"`
}

type reply struct {
	ID      int             `json:"id"`
	Result  json.RawMessage `json:"result"`
	Missing string          `json:"missing"`
	Error   string          `json:"error"`
}
