// Package monitoring tests the real binary's metrics, traces and health checks, and the alert rules.
package monitoring

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spanpb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/tools"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// source has three rows, of which one is rescued and one is corrupt, and a file that fails.
func source(t *testing.T) string {
	dir, old := t.TempDir(), time.Now().Add(-time.Minute)
	for name, content := range map[string]string{"a.json": "{\"n\":1}\n{\"n\":\"x\"}\n{oops\n", "cut.json.gz": "\x1f\x8b\x08", "_SUCCESS": ""} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		ok(t, os.Chtimes(filepath.Join(dir, name), old, old))
	}
	return dir
}

func get(t *testing.T, url string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	ok(t, err)
	reply, err := http.DefaultClient.Do(request)
	ok(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	ok(t, err)
	return reply.StatusCode, string(body)
}

func TestMetricsAndHealthThroughAnOutage(t *testing.T) {
	t.Parallel()
	dir := source(t)
	watch := harness.Silt("load", dir, t.TempDir(), "--watch", "--schema-hints", "n INT", "--http", "127.0.0.1:0",
		"--trigger-interval", "100ms", "--queue-lease", "1s", "--expect", "known=n IS NOT NULL", "--expect-or-drop", "met=true").Start(t)
	var address string
	harness.Eventually(t, "the server", func() bool {
		address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(watch.Stderr())
		return address != ""
	})
	answers := func(path string, status int) func() bool {
		return func() bool { got, _ := get(t, "http://"+address+path); return got == status }
	}
	harness.Eventually(t, "readiness", answers("/readyz", http.StatusOK))
	harness.Eventually(t, "the commit", func() bool { return strings.Contains(watch.Stderr(), "Committed") })

	ok(t, os.Rename(dir, dir+"-away"))
	harness.Eventually(t, "the outage to show", answers("/readyz", http.StatusServiceUnavailable))
	if !answers("/healthz", http.StatusOK)() {
		t.Error("an outage failed the liveness check")
	}
	ok(t, os.Rename(dir+"-away", dir))
	harness.Eventually(t, "recovery", answers("/readyz", http.StatusOK))

	var metrics string
	harness.Eventually(t, "the queue to be measured", func() bool {
		_, metrics = get(t, "http://"+address+"/metrics")
		return strings.Contains(metrics, "silt_queue_messages 0")
	})
	for _, line := range []string{
		"silt_files_loaded_total 1\n", "silt_bytes_loaded_total 24\n", "silt_rows_total 3\n", "silt_rows_corrupt_total 1\n",
		"silt_files_failed_total 1\n", `silt_files_skipped_total{reason="hidden"} 1` + "\n", "silt_schema_version 0\n",
		"silt_outstanding_files 0\n", "silt_outstanding_bytes 0\n", "silt_races_lost_total 0\n",
		`silt_arrival_to_commit_seconds_bucket{le="30"} 0` + "\n", "silt_arrival_to_commit_seconds_count 1\n",
		`silt_expectation_failed_rows_total{action="keep",name="known"} 1` + "\n", `silt_expectation_failed_rows_total{action="drop",name="met"} 0` + "\n",
		`silt_errors_total{stage="listing"}`, `silt_store_requests_total{operation="create",result="ok",store="table"}`,
	} {
		if !strings.Contains(metrics, "\n"+line) {
			t.Errorf("no %q in\n%s", line, metrics)
		}
	}
	for _, file := range []string{"../../deploy/alerts.yml", "../../docs/monitoring.md"} {
		text, err := os.ReadFile(file)
		ok(t, err)
		for _, name := range regexp.MustCompile(`silt_[a-z_]+`).FindAllString(string(text), -1) {
			if !strings.Contains(metrics, "# TYPE "+name+" ") {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
	watch.Stop(t, syscall.SIGTERM).Expect(t, 0)
}

// collector takes OTLP over HTTP or gRPC.
type collector struct {
	mu      sync.Mutex
	spans   map[string]*spanpb.Span
	metrics []string
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.ProtoMajor == 2 {
		// gRPC puts five bytes before a message, and its status in a trailer.
		body = body[5:]
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, 5))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var traces tracepb.ExportTraceServiceRequest
	if strings.Contains(r.URL.Path, "trace") && proto.Unmarshal(body, &traces) == nil {
		for _, span := range traces.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			c.spans[span.GetName()] = span
		}
	}
	var metrics metricspb.ExportMetricsServiceRequest
	if strings.Contains(r.URL.Path, "metrics") && proto.Unmarshal(body, &metrics) == nil {
		for _, m := range metrics.GetResourceMetrics()[0].GetScopeMetrics()[0].GetMetrics() {
			c.metrics = append(c.metrics, m.GetName())
		}
	}
}

func TestOneTraceRunsFromTheListingThroughTheQueueToTheCommit(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) { checkExport(t, protocol) })
	}
}

func checkExport(t *testing.T, protocol string) {
	c := &collector{spans: map[string]*spanpb.Span{}}
	server := httptest.NewUnstartedServer(c)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	harness.Silt("load", source(t), t.TempDir()).
		With("OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol).Run(t).Expect(t, 4)
	server.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for child, parent := range map[string]string{"silt.batch": "silt.list", "silt.decode": "silt.batch", "silt.commit": "silt.batch"} {
		if c.spans[child] == nil || !bytes.Equal(c.spans[child].GetParentSpanId(), c.spans[parent].GetSpanId()) || c.spans[parent] == nil {
			t.Errorf("%s is not a child of %s: %v", child, parent, c.spans)
		}
	}
	if !slices.Contains(c.metrics, "silt.rows") {
		t.Errorf("the metrics sent were %q", c.metrics)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool := tools.Require(t, "promtool")
	harness.Exec(t, ".", nil, promtool, "check", "rules", "../../deploy/alerts.yml")
	harness.Exec(t, ".", nil, promtool, "test", "rules", "alerts_test.yml")
}
