package cloud_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// serve starts a server, and sets credentials with which each driver can call it.
func serve(t *testing.T, handle http.HandlerFunc) (url string) {
	t.Helper()
	t.Setenv("AWS_ACCESS_KEY_ID", "testing")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "testing")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_KEY", "dGVzdGluZw==")
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestServerThatIgnoresRanges(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("X-Goog-Generation", "1")
		_, _ = io.WriteString(w, "0123456789")
	})
	for _, bucket := range []string{"s3://bucket", "gs://bucket", "abfss://bucket@account.dfs.core.windows.net"} {
		l, err := stores.ParseLocation(bucket + "?endpoint=" + server)
		check(t, err)
		store, err := cloud.OpenStore(t.Context(), l)
		check(t, err)
		read := func(r storage.Range) (string, error) {
			body, err := store.Open(t.Context(), "a", r)
			if err != nil {
				return "", err
			}
			defer body.Close()
			data, err := io.ReadAll(body)
			return string(data), err
		}
		if got, err := read(storage.Range{Length: 3, Version: "1"}); got != "012" || err != nil {
			t.Errorf("%s: the first three bytes: %q, %v", bucket, got, err)
		}
		if got, err := read(storage.Range{Offset: 4, Version: "1"}); got != "" || err == nil || !strings.Contains(err.Error(), "Range") {
			t.Errorf("%s: from the fifth byte: %q, %v", bucket, got, err)
		}
	}
}
