// Package web serves a pipeline's read-only status page. The page has no script and fetches nothing from elsewhere.
package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/display"
	"github.com/silt/silt/internal/report"
)

//go:embed page.html style.css icon.svg
var assets embed.FS

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"safe": display.Safe, "number": display.Number[int64], "count": display.Count[int64], "bytes": display.Bytes,
	"percent": display.Percent, "time": display.Time, "ago": display.Ago, "base": baseName,
}).ParseFS(assets, "page.html"))

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Config says what a page shows and where it is served.
type Config struct {
	// Reports returns the pipeline as it is now.
	Reports func(context.Context) (*report.Pipeline, error)
	// Addr is the address that the server listens on.
	Addr string
	// ShowExamples lets rescued values onto the page.
	ShowExamples bool
	Log          *slog.Logger
}

type server struct {
	Config
	// turn is held while the ledger is read, so that many visitors cost no more than one.
	turn  chan struct{}
	pages map[string]rendered
}

type rendered struct {
	html    []byte
	expires time.Time
}

// New returns the page's handler.
func New(config Config) http.Handler {
	s := &server{Config: config, turn: make(chan struct{}, 1), pages: map[string]rendered{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.servePage)
	mux.Handle("GET /style.css", http.FileServerFS(assets))
	mux.Handle("GET /icon.svg", http.FileServerFS(assets))
	host, _, _ := net.SplitHostPort(config.Addr)
	private := isLoopback(host)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// Another site can point its own name at 127.0.0.1, and would then be allowed to read the page.
		if private && !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "This page answers only to localhost, 127.0.0.1 or [::1].", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func (s *server) servePage(w http.ResponseWriter, r *http.Request) {
	chosen := slices.IndexFunc(spans, func(span span) bool { return span.Name == r.URL.Query().Get("since") })
	if chosen < 0 {
		http.Error(w, "since must be 1h, 24h, 7d or 30d.", http.StatusBadRequest)
		return
	}
	html, err := s.page(r.Context(), spans[chosen])
	if err != nil {
		if r.Context().Err() == nil {
			s.Log.Warn("The status page could not read the pipeline: " + err.Error())
		}
		http.Error(w, "The pipeline's state can't be read just now. The log says why.", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(html)
}

// restFactor keeps a page that is left open from spending more than a small share of a worker's time on a long ledger.
const restFactor = 20

func (s *server) page(ctx context.Context, span span) ([]byte, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	started := time.Now()
	if kept := s.pages[span.Name]; started.Before(kept.expires) {
		return kept.html, nil
	}
	reports, err := s.Reports(ctx)
	if err != nil {
		return nil, err
	}
	view, err := newView(ctx, reports, span, s.ShowExamples)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, view); err != nil {
		return nil, err
	}
	s.pages[span.Name] = rendered{html.Bytes(), time.Now().Add(restFactor * time.Since(started))}
	return html.Bytes(), nil
}
