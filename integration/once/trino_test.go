package once

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestTrinoReadsWhatDeltaRsReads(t *testing.T) {
	trino := startTrino(t, trinoEnv(t), "hive.metastore=file\nhive.metastore.catalog.dir=file://"+t.TempDir())
	for name, flags := range map[string][]string{"plain": nil, "partitioned": {"--partition-by=kind"}, "zstd": {"--compression=zstd"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			flags = append(flags, "--infer-timestamp", "--max-files-per-trigger=1", "--schema-hints=price DECIMAL(12,2), day DATE, attrs MAP<STRING,STRING>")
			load := func(files int) {
				for range files {
					var rows strings.Builder
					for id := s.files * 300; id < (s.files+1)*300; id++ {
						fmt.Fprintf(&rows, `{"id":%d,"kind":%s,"name":"né %[1]d","ratio":%[1]d.25,"ok":%[3]t,"price":"%[1]d.10","day":"2026-03-%02[4]d",`+
							`"seen":"2026-03-04T05:06:%02[4]d.120Z","tags":["a",null,"%[1]d"],"who":{"age":%[4]d},"attrs":{"k":"%[1]d"}}`+"\n",
							id, []string{`"a:b/c%"`, `"x y"`, "null"}[id%3], id%2 == 0, id%28+1)
					}
					s.put(fmt.Sprint(s.files, ".json"), rows.String())
					s.files++
				}
				s.load(flags...)
			}
			compare := func() {
				t.Helper()
				const common = `select id, kind, name, ok, late, _rescued_data, cast(ratio * 4 as bigint) ratio, cast(price as varchar) price,
					cast("day" as varchar) "day", tags[3] tag, who.age age, attrs['k'] attr, `
				for _, where := range []string{"", " where id >= 590 and id < 610", " where name > 'né 9'", " where kind = 'a:b/c%'", " where price > 800.00"} {
					want := s.delta().DuckDB(t, common+"epoch_ms(seen) seen from t"+where)
					if len(want) == 0 {
						t.Fatalf("no rows%s", where)
					}
					s.sameRows(trino.query(t, common+"cast(to_unixtime(seen) * 1000 as bigint) seen from delta.s."+name+where), want)
				}
			}
			load(3)
			s.put("drift.json", `{"id":-1,"ratio":"high","late":"new"}`)
			load(0)
			trino.query(t, fmt.Sprintf("call delta.system.register_table('s', '%s', 'file://%s')", name, s.table))
			compare()

			load(10)
			harness.Silt("compact", s.table).OK(t)
			load(10)
			if len(s.log("*.checkpoint.parquet")) == 0 {
				t.Fatal("no checkpoint")
			}
			compare()
		})
	}
}

// trino is the URL of a running server.
type trino string

func trinoEnv(t *testing.T) string {
	env := os.Getenv("TRINO_ENV")
	if env == "" {
		t.Skip("TRINO_ENV does not name a conda environment with Trino: run `make test-trino`")
	}
	return env
}

// startTrino takes the properties of the catalog's metastore, and makes the schema delta.s in it.
func startTrino(t *testing.T, env, metastore string) trino {
	s := newSite(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.ok(err)
	port := listener.Addr().(*net.TCPAddr).Port
	s.ok(listener.Close())
	server, home := trino(fmt.Sprint("http://127.0.0.1:", port)), filepath.Join(env, "opt", "trino-server")
	s.put("etc/config.properties", fmt.Sprintf("node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"+
		"http-server.http.port=%d\ndiscovery.uri=%s\nplugin.dir=plugin\n", port, server))
	s.put("etc/catalog/delta.properties", "connector.name=delta_lake\ndelta.register-table-procedure.enabled=true\n"+
		"delta.metadata.cache-ttl=0s\ndelta.metadata.live-files.cache-ttl=0s\n"+metastore)
	s.ok(os.Mkdir(filepath.Join(s.source, "plugin"), 0o755))
	s.ok(os.Symlink(filepath.Join(home, "plugin", "delta-lake"), filepath.Join(s.source, "plugin", "delta-lake")))

	var output strings.Builder
	cmd := exec.Command(filepath.Join(env, "bin", "java"), "-Xmx2G", "-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true",
		"-Dconfig=etc/config.properties", "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.source, harness.Env(s.dir), &output, &output
	s.ok(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-ended
		if log := output.String(); t.Failed() {
			t.Log("the end of Trino's log:\n", log[max(0, len(log)-3000):])
		}
	})
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(time.Second) {
		if _, err = server.run("create schema delta.s"); err == nil {
			return server
		} else if len(ended) > 0 || time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func (server trino) query(t *testing.T, sql string) []oracle.Row {
	t.Helper()
	rows, err := server.run(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (server trino) run(sql string) (rows []oracle.Row, err error) {
	for method, url := http.MethodPost, string(server)+"/v1/statement"; url != ""; method, sql = http.MethodGet, "" {
		request, err := http.NewRequest(method, url, strings.NewReader(sql))
		if err != nil {
			return nil, err
		}
		request.Header.Set("X-Trino-User", "test")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		var page struct {
			NextURI string
			Columns []struct{ Name string }
			Data    [][]json.RawMessage
			Error   *struct{ Message string }
		}
		err = json.NewDecoder(response.Body).Decode(&page)
		_ = response.Body.Close()
		if err != nil || page.Error != nil {
			return nil, fmt.Errorf("%s: %v, %w", response.Status, page.Error, err)
		}
		for _, values := range page.Data {
			row := oracle.Row{}
			for i, column := range page.Columns {
				row[column.Name] = values[i]
			}
			rows = append(rows, row)
		}
		url = page.NextURI
	}
	return rows, nil
}
