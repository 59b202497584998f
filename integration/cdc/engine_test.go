//go:build jvm

package cdc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/testkit/tools"
)

// record is one of Debezium's, as JSON with its schema and without.
type record struct{ typed, bare string }

// engine is Debezium's embedded engine, in testdata/Capture.java.
type engine struct {
	lines *bufio.Reader
	// records are those read so far, by their table.
	records map[string][]record
}

func startEngine(t *testing.T, db *standin.Postgres) *engine {
	t.Helper()
	jars := tools.Path(".tools", "debezium", "jars")
	if _, err := os.Stat(jars); err != nil {
		tools.Missing(t, errors.New("there is no Debezium under .tools (see `make help`)"))
	}
	// The limit only has to tell slow from stuck.
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, tools.Require(t, "java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8",
		"-Duser.timezone=GMT", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", jars+"/*", "testdata/Capture.java",
		"name=silt", "topic.prefix=shop", "connector.class=io.debezium.connector.postgresql.PostgresConnector", "plugin.name=pgoutput",
		"database.hostname=127.0.0.1", "database.port="+db.Port, "database.user="+standin.PostgresUser, "database.dbname="+standin.PostgresUser,
		"offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore", "slot.name=silt", "publication.name=silt",
		"skipped.operations=none", "signal.data.collection=public.signals", "poll.interval.ms=50")
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = harness.Env(t.TempDir()), &log
	// The engine ends when its input does, and so never outlives the test.
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("Debezium:\n%s", &log)
		}
	})
	return &engine{lines: bufio.NewReader(out), records: map[string][]record{}}
}

// await reads records up to one that has some text.
func (e *engine) await(t *testing.T, text string) {
	t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		parts := strings.Split(strings.TrimSpace(line), "\t")
		if err == io.EOF || len(parts) != 3 {
			t.Fatalf("waiting for a record with %s: %v %s", text, err, line)
		}
		table := strings.TrimPrefix(parts[0], "shop.public.")
		if e.records[table] = append(e.records[table], record{parts[1], parts[2]}); strings.Contains(parts[2], text) {
			return
		}
	}
}
