package clouds_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

func TestS3FindsANewerRegionByHeadBucket(t *testing.T) {
	t.Parallel()
	bucket := standin.NewBucket(t, moto(t))
	far := bucket.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/af-south-1/") {
			server.ServeHTTP(w, r)
			return
		}
		if r.Method == http.MethodHead && strings.Trim(r.URL.Path, "/") == bucket.Name {
			w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
		}
		answer(http.StatusBadRequest)(w, r, server)
	})
	check(t, far.Store(t, "").Create(t.Context(), "a", []byte("x")))
	_, err := far.Store(t, "").Stat(t.Context(), "a")
	check(t, err)
	wantContent(t, far.Store(t, ""), "a", storage.Range{}, "x")
	wantKeys(t, far.Store(t, ""), storage.Query{}, "a")
}

func TestExpiredTokenIsRenewed(t *testing.T) {
	t.Parallel()
	s, dir := onAWS(t), t.TempDir()
	s.upload("a.json")
	issue := func(token string) error {
		keys := fmt.Sprintf(`{"Version":1,"AccessKeyId":"testing","SecretAccessKey":"testing-secret","SessionToken":%q,"Expiration":"2999-01-01T00:00:00Z"}`, token)
		return os.WriteFile(filepath.Join(dir, "keys"), []byte(keys), 0o600)
	}
	check(t, issue("old"))
	config := filepath.Join(dir, "config")
	check(t, os.WriteFile(config, []byte("[profile short]\ncredential_process = cat "+filepath.Join(dir, "keys")), 0o600))

	var expired atomic.Bool
	expiring := *s
	expiring.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if reads("a.json")(r) && !expired.Swap(true) {
			if err := issue("new"); err != nil {
				t.Error(err)
			}
		}
		if expired.Load() && r.Header.Get("X-Amz-Security-Token") != "new" {
			refusal{400, "ExpiredToken", "The provided token has expired."}.send(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	load := expiring.command("load").With("AWS_CONFIG_FILE=" + config)
	load.Args[1] += "&profile=short"
	load.OK(t)
	s.verify()
}

// An alias is used just as a bucket's name is, so a second bucket stands in for the access point.
func TestAccessPointServesTheEventsOfItsBucket(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	alias, err := moto(t).CreateBucket(t.Context(), s.source.Name+"-s3alias")
	check(t, err)
	q := standin.NewQueue(t, s.queues)
	s.send(q, s.s3Event(put(t, alias.Store(t, sourceFolder), "a.json", s.rows("a.json"))))

	byAlias := *s
	byAlias.source = alias
	if log := byAlias.command("worker", "--drain", "--queue-lease=1s", "--queue", q.Receive).Run(t).Stderr; !strings.Contains(log, "?access_point=ALIAS") {
		t.Errorf("a worker whose SOURCE is the alias said:\n%s", log)
	}
	worker := s.command("worker", "--drain", "--queue", q.Receive)
	worker.Args[0] += "&access_point=" + alias.Name
	worker.OK(t)
	s.verify()
}
