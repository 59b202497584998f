//go:build jvm

package rest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// The reference server hands out no credentials, so a proxy adds MinIO's to its replies.
func TestIcebergsReferenceServer(t *testing.T) {
	minio := standin.Start(t, standin.StartMinIO)
	b := standin.NewBucket(t, minio)
	server := standin.Start(t, func(ctx context.Context) (*standin.Iceberg, error) { return standin.StartIcebergIn(ctx, b) })
	url := standin.Proxy(t, server.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("X-Iceberg-Access-Delegation") == "" {
			server.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		server.ServeHTTP(reply, r)
		loan, err := minio.Lend(r.Context(), b.URL+"/mine", true)
		if err != nil {
			t.Error(err)
		}
		w.WriteHeader(reply.Code)
		_, _ = fmt.Fprintf(w, `{"storage-credentials":[{"prefix":"s3","config":{"s3.endpoint":%q,"s3.access-key-id":%q,"s3.secret-access-key":%q,"s3.session-token":%q}}],%s`,
			b.Endpoint, loan.AccessKey, loan.SecretKey, loan.SessionToken, reply.Body.Bytes()[1:])
	})
	c := config(t, "iceberg+"+url, "a b.c.né+1")
	c.Location = b.URL + "/mine"
	table := open(t, c)
	if _, err := table.Load(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a missing table: %v", err)
	}
	schema := json.RawMessage(`{"type":"struct","fields":[{"id":1,"name":"id","type":"long","required":false}]}`)
	check(t, table.Create(t.Context(), schema, map[string]string{"format-version": "2"}))
	if err := table.Create(t.Context(), schema, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second create: %v", err)
	}

	set := json.RawMessage(`[{"action":"set-properties","updates":{"mark":"1"}}]`)
	_, err := table.Load(t.Context())
	check(t, err)
	check(t, table.Commit(t.Context(), json.RawMessage(`[{"type":"assert-current-schema-id","current-schema-id":0}]`), set))
	if metadata, err := table.Load(t.Context()); err != nil || !strings.Contains(string(metadata), `"mark":"1"`) {
		t.Errorf("after a commit: %s, %v", metadata, err)
	}
	if err := table.Commit(t.Context(), json.RawMessage(`[{"type":"assert-current-schema-id","current-schema-id":7}]`), set); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a failed requirement: %v", err)
	}

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	l, err := table.Locate(t.Context())
	check(t, err)
	store, err := cloud.OpenStore(t.Context(), l)
	check(t, err)
	files := 0
	for _, err := range store.List(t.Context(), storage.Query{Prefix: "metadata/"}) {
		check(t, err)
		files++
	}
	if files < 2 {
		t.Errorf("%s has %d metadata files", l, files)
	}
	c.Location = b.URL + "/other"
	if _, err := open(t, c).Locate(t.Context()); !refusal.Is(err) {
		t.Errorf("another location: %v", err)
	}
}
