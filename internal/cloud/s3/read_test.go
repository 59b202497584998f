package s3

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// BenchmarkTinyRead shows the CPU that one request costs, with the server's share in it.
func BenchmarkTinyRead(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		_, _ = w.Write(make([]byte, 1500))
	}))
	defer server.Close()
	b.Setenv("AWS_ACCESS_KEY_ID", "testing")
	b.Setenv("AWS_SECRET_ACCESS_KEY", "testing")
	l, _ := stores.ParseLocation("s3://bucket?endpoint=" + server.URL)
	store, err := Open(b.Context(), l)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := stores.ReadRange(b.Context(), store, "a.json", storage.Range{Version: "1"}); err != nil {
			b.Fatal(err)
		}
	}
}
