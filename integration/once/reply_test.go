package once

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

func TestCommitWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	s := newSite(t)
	s.arrive(3)
	bucket := standin.NewBucket(t, standin.Start(t, standin.StartMinIO))
	commit := regexp.MustCompile(`/_delta_log/\d+\.json$`)
	var lost sync.Map
	lossy := bucket.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && commit.MatchString(r.URL.Path) {
			if _, again := lost.LoadOrStore(r.URL.Path, true); !again {
				server.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
		}
		server.ServeHTTP(w, r)
	})
	var got harness.Summary
	harness.Silt("load", s.source, lossy.At("table"), "--infer-column-types", "--max-files-per-trigger=1", "--json").With(standin.Env()...).OK(t).JSON(t, &got)
	replies := 0
	for range lost.Range {
		replies++
	}
	if got.Files != 3 || got.TableVersion != 3 || replies != 4 {
		t.Errorf("with %d replies lost: %+v", replies, got)
	}

	store := bucket.Store(t, "table")
	for o, err := range store.List(t.Context(), storage.Query{}) {
		s.ok(err)
		content, err := stores.ReadAll(t.Context(), store, o.Key)
		s.ok(err)
		s.ok(os.MkdirAll(filepath.Dir(filepath.Join(s.table, o.Key)), 0o755))
		s.ok(os.WriteFile(filepath.Join(s.table, o.Key), content, 0o644))
	}
	s.expectSource()
}
