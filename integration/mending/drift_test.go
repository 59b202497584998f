package mending_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/ui/report"
)

const rowsAFile = 20

// drift is a source whose records change. Each format takes the row's number.
type drift struct {
	ext, header, before, after string
	flags                      []string
	// column is what `silt rescued` must name, and value is SQL for the number that every row must end up with.
	column, value string
}

func TestThePrintedCommandMendsADriftBesideTwoWorkers(t *testing.T) {
	google := standin.Start(t, standin.StartGoogle)
	for name, d := range map[string]drift{
		"integer to text": {
			ext: "json", before: `{"n":%d,"amount":%[1]d}`, after: `{"n":%d,"amount":"EUR %[1]d"}`,
			column: "amount", value: "replace(amount, 'EUR ', '')",
		},
		"nested field": {
			ext: "json", before: `{"n":%d,"order":{"amount":%[1]d,"paid":true}}`, after: `{"n":%d,"order":{"amount":"EUR %[1]d","paid":true}}`,
			column: "order.amount", value: `replace("order".amount, 'EUR ', '')`,
		},
		"CSV": {
			ext: "csv", header: "n,amount\n", before: `%d,%[1]d`, after: `%d,EUR %[1]d`,
			column: "amount", value: "replace(amount, 'EUR ', '')",
		},
		"rename": {
			ext: "json", before: `{"n":%d,"amount":%[1]d}`, after: `{"n":%d,"total":%[1]d}`,
			column: "total", value: "amount",
		},
		"rename of a rescued field": {
			ext: "json", before: `{"n":%d,"amount":%[1]d}`, after: `{"n":%d,"total":%[1]d}`, flags: []string{"--schema-evolution-mode", "rescue"},
			column: "total", value: "amount",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d.check(t, google)
		})
	}
}

func (d drift) check(t *testing.T, google *standin.Google) {
	source, table := folders(t)
	args := append([]string{source, table, "--infer-column-types", "--trigger-interval", "100ms"}, d.flags...)
	put(t, source, "0."+d.ext, d.header+records(d.before, 0, rowsAFile))
	harness.Load(t, args...)

	queue := standin.NewQueue(t, google)
	start := func(c harness.Command) *harness.Process { return c.With(google.Env()...).Start(t) }
	services := []*harness.Process{
		start(harness.Notifier(append(args, "--queue", queue.Send)...)),
		start(harness.Worker(append(args, "--queue", queue.Receive)...)),
		start(harness.Worker(append(args, "--queue", queue.Receive)...)),
	}
	var files atomic.Int64
	files.Store(1)
	var feeder sync.WaitGroup
	feeding, stopFeeding := context.WithCancel(t.Context())
	defer feeder.Wait()
	defer stopFeeding()
	feeder.Go(func() {
		for ; feeding.Err() == nil; time.Sleep(30 * time.Millisecond) {
			n := int(files.Load())
			put(t, source, fmt.Sprintf("%d.%s", n, d.ext), d.header+records(d.after, n*rowsAFile, rowsAFile))
			files.Add(1)
		}
	})

	audit := func() (a report.Audit) {
		harness.Silt("rescued", table, "--json").OK(t).JSON(t, &a)
		return a
	}
	var command string
	harness.Eventually(t, "the drift to be named", func() bool {
		a := audit()
		for _, r := range a.Rescues {
			if r.Column == d.column {
				command = r.Command
			}
		}
		for _, r := range a.Renames {
			if r.Column == d.column {
				command = r.Command
			}
		}
		return command != "" && a.Files > 5
	})
	t.Log(command, "\n", shell(t, source, command))
	atRetype := files.Load()
	harness.Eventually(t, "files from after the retype to be loaded", func() bool { return audit().Files > atRetype+5 })
	stopFeeding()
	feeder.Wait()
	harness.Eventually(t, "every file to be loaded", func() bool { return audit().Files == files.Load() })
	for _, p := range services {
		p.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}

	rows := files.Load() * rowsAFile
	expectRows(t, oracle.Delta(table).DuckDB(t, fmt.Sprintf(
		`select count(*) as total, count(distinct n) filter (%s::bigint = n) as whole, count(_rescued_data) as rescued from t`, d.value)),
		fmt.Sprintf(`{"rescued":0,"total":%d,"whole":%[1]d}`, rows))
	if columns := oracle.Delta(table).Schema(t); len(columns) != 5 {
		t.Errorf("the table has the columns %v", columns)
	}
	if a := audit(); a.RescuedRows != 0 || len(a.Rescues)+len(a.Renames) != 0 {
		t.Errorf("silt rescued still lists %+v", a)
	}
}
