package standin

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/silt/silt/internal/cloud/remote"
)

// Middle sees each request to a stand-in, and may record it, answer it, or pass it to the server.
type Middle func(w http.ResponseWriter, r *http.Request, server http.Handler)

// StartProxy returns the URL by which a stand-in's URL is reached through middle.
func StartProxy(target string, middle Middle) (proxied string, stop func(), err error) {
	address, err := url.Parse(target)
	if err != nil {
		return "", nil, err
	}
	// The Host header passes unchanged, because S3 signs it.
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: address.Scheme, Host: address.Host})
	server.Transport, server.ErrorLog = remote.Transport(), log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { middle(w, r, server) }))
	return proxy.URL + address.Path, func() {
		proxy.CloseClientConnections()
		proxy.Close()
	}, nil
}

// Proxy is StartProxy until the test ends.
func Proxy(t testing.TB, target string, middle Middle) string {
	t.Helper()
	proxied, stop, err := StartProxy(target, middle)
	check(t, err)
	t.Cleanup(stop)
	return proxied
}

// Through returns the bucket as reached through middle.
func (b Bucket) Through(t testing.TB, middle Middle) Bucket {
	t.Helper()
	b.Endpoint = Proxy(t, b.Endpoint, middle)
	return b
}
