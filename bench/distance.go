package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/stores"
)

// roundTrip stands for the distance to a cloud's object storage.
const roundTrip = 30 * time.Millisecond

func init() {
	register("tiny-remote", "20,000 tiny files over S3's protocol, with 30 ms added to each request", onMinIO(tinyRemote))
}

// serveBacklog makes the tiny corpus the source. It is served from memory, with
// just the listings and reads of S3, because MinIO would take the cores that Silt is measured on.
func (r *rig) serveBacklog() error {
	contents, err := r.tiny.contents(r.tiny.Files)
	if err != nil {
		return err
	}
	keys := make([]string, len(contents))
	for i := range keys {
		keys[i] = rigFolder + "/" + fileName(i)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		time.Sleep(roundTrip)
		if query := request.URL.Query(); query.Has("list-type") {
			after := cmp.Or(query.Get("continuation-token"), query.Get("start-after"))
			_, _ = w.Write(listingPage(keys, contents, query.Get("prefix"), after))
		} else if i, ok := slices.BinarySearch(keys, rigFolder+"/"+path.Base(request.URL.Path)); ok {
			w.Header().Set("ETag", `"1"`)
			w.Header().Set("Content-Type", "application/json")
			http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(contents[i]))
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	r.source.Endpoint, r.stops = server.URL, append(r.stops, server.Close)
	return nil
}

func listingPage(keys []string, contents [][]byte, prefix, after string) []byte {
	page := []byte("<ListBucketResult>")
	first := sort.Search(len(keys), func(i int) bool { return keys[i] > after && keys[i] >= prefix })
	for i := first; i < len(keys) && strings.HasPrefix(keys[i], prefix); i++ {
		if i-first == stores.PageSize {
			return fmt.Appendf(page, "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>", keys[i-1])
		}
		page = fmt.Appendf(page, `<Contents><Key>%s</Key><LastModified>2026-01-01T00:00:00.000Z</LastModified><ETag>"1"</ETag><Size>%d</Size></Contents>`, keys[i], len(contents[i]))
	}
	return append(page, "<IsTruncated>false</IsTruncated></ListBucketResult>"...)
}

func tinyRemote(ctx context.Context, r *rig) error {
	if err := r.serveBacklog(); err != nil {
		return err
	}
	queue, err := r.sqs(ctx)
	if err != nil {
		return err
	}
	results, err := r.race(ctx,
		contender{"load, with its listing", func(ctx context.Context) (usage, error) { return r.loadBacklog(ctx, "") }},
		contender{"worker, from a full queue", func(ctx context.Context) (usage, error) { return r.loadBacklog(ctx, queue) }})
	if err != nil {
		return err
	}
	for i, who := range []string{"one load", "one worker"} {
		atLeast(who+", from its start to its last commit", float64(r.tiny.Files)/results[i].wall.Seconds(), 5000, " files a second")
	}
	return nil
}

// loadBacklog fills a new, distant table: by a worker if there is a queue, and otherwise by `silt load`.
func (r *rig) loadBacklog(ctx context.Context, queue string) (u usage, err error) {
	if r.table, r.data, err = r.bucket(ctx, "lake-"+strconv.FormatInt(time.Now().UnixNano(), 10)); err != nil {
		return u, err
	}
	var committed atomic.Pointer[time.Time]
	err = r.reroute(&r.table.Endpoint, func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		time.Sleep(roundTrip)
		server.ServeHTTP(w, request)
		if request.Method == http.MethodPut && strings.Contains(request.URL.Path, "_delta_log/") {
			committed.Store(new(time.Now()))
		}
	})
	if err != nil {
		return u, err
	}
	name, flags := "load", []string{"--json"}
	if queue != "" {
		name, flags = "worker", append(flags, "--queue", queue, "--drain")
		if err := r.announce(ctx, queue); err != nil {
			return u, err
		}
	}
	cmd, err := r.command(ctx, name, flags...)
	if err != nil {
		return u, err
	}
	var got struct{ Rows int64 }
	if u, err = measure(cmd, &got); err != nil {
		return u, err
	}
	if got.Rows != r.tiny.Rows() {
		return u, fmt.Errorf("loaded %d rows, want %d", got.Rows, r.tiny.Rows())
	}
	u.wall = committed.Load().Sub(u.began)
	return u, nil
}
