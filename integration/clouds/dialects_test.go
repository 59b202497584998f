package clouds_test

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

func openStore(t *testing.T, raw string) (storage.Store, error) {
	t.Helper()
	l, err := stores.ParseLocation(raw)
	check(t, err)
	return cloud.OpenStore(t.Context(), l)
}

func mustOpenStore(t *testing.T, raw string) storage.Store {
	t.Helper()
	s, err := openStore(t, raw)
	check(t, err)
	return s
}

func TestEncryptionSettingsGoWithEveryNewObject(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		server        standin.Buckets
		params, where string
	}{
		{moto(t), "&ssetype=aws:kms&kmskeyid=my-key", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"},
		{google(t), "&kms_key_name=my-key", "kmsKeyName"},
		{azurite(t), "&encryption_scope=my-key", "X-Ms-Encryption-Scope"},
	} {
		var mu sync.Mutex
		var sent []string
		bucket := standin.NewBucket(t, c.server).Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if query := r.URL.Query(); isWrite(r) && !query.Has("uploadId") && !query.Has("upload_id") {
				mu.Lock()
				sent = append(sent, cmp.Or(r.Header.Get(c.where), query.Get(c.where)))
				mu.Unlock()
			}
			server.ServeHTTP(w, r)
		})
		s := mustOpenStore(t, bucket.At("table")+c.params)
		check(t, s.Create(t.Context(), "commit", nil))
		put(t, s, "small", "x")
		put(t, s, "large", noise(remote.PartSize+1))
		if len(sent) < 3 || !slices.Equal(slices.Compact(sent), []string{"my-key"}) {
			t.Errorf("%s: the writes named the keys %q", bucket.URL, sent)
		}
	}
}

func TestUnknownParameterIsNamed(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		_, err := openStore(t, standin.NewBucket(t, server).At("in")+"&regoin=x&secret_key=hush")
		if err == nil || !strings.Contains(err.Error(), "unknown query parameter") || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnonymousS3SignsNothing(t *testing.T) {
	t.Parallel()
	bucket := standin.NewBucket(t, minio(t))
	o := put(t, bucket.Store(t, ""), "a", "x")
	public := mustOpenStore(t, bucket.At("")+"&anonymous=true")
	_, err := read(t, public, "a", storage.Range{Version: o.Version})
	wantError(t, "an anonymous read of a private bucket", err, fs.ErrPermission)
	policy := `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject","Resource":"arn:aws:s3:::` + bucket.Name + `/*"}]}`
	_, err = minio(t).Client.PutBucketPolicy(t.Context(), &s3.PutBucketPolicyInput{Bucket: &bucket.Name, Policy: &policy})
	check(t, err)
	for range 2 {
		wantContent(t, public, "a", storage.Range{Version: o.Version}, "x")
	}
}

func TestSignatureIsSentButNeverShown(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != "hush+/=" {
			t.Errorf("the request is %s", r.URL)
		}
		if !strings.Contains(r.URL.Path, "denied") {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	const signature = "?sv=2024&sig=hush%2B%2F%3D"
	for _, name := range []string{"denied", "down"} {
		q, err := cloud.OpenQueue(t.Context(), server.URL+"/account/"+name+signature)
		check(t, err)
		_, queueErr := q.Receive(t.Context(), 1, 0, longLease)
		storeErr := listError(t, mustOpenStore(t, "abfss://"+name+"@account.dfs.core.windows.net"+signature+"&endpoint="+server.URL))
		for _, err := range []error{queueErr, storeErr} {
			if err == nil || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestS3FindsTheBucketsRegion(t *testing.T) {
	t.Parallel()
	bucket := standin.NewBucket(t, moto(t)).Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	put(t, bucket.Store(t, ""), "a", "x")
	wantKeys(t, bucket.Store(t, ""), storage.Query{}, "a")
}

// MinIO checks signatures, so a direct read that was signed wrongly would be made again by the SDK.
func TestS3ReadsOddKeysInOneRequestEach(t *testing.T) {
	t.Parallel()
	bucket := standin.NewBucket(t, minio(t))
	var requests, bySDK atomic.Int64
	counted := bucket.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if requests.Add(1); r.URL.Query().Has("x-id") {
			bySDK.Add(1)
		}
		server.ServeHTTP(w, r)
	}).Store(t, "in")
	for _, key := range unusualKeys {
		o := put(t, bucket.Store(t, "in"), key, key)
		wantContent(t, counted, key, storage.Range{Version: o.Version}, key)
		wantContent(t, counted, key, storage.Range{Version: o.Version, Offset: 1, Length: 2}, key[1:3])
	}
	if requests.Load() != int64(2*len(unusualKeys)) || bySDK.Load() != 1 {
		t.Errorf("%d reads took %d requests, %d of them by the SDK", 2*len(unusualKeys), requests.Load(), bySDK.Load())
	}
}

func TestEverySpellingOfAzureIsOneStore(t *testing.T) {
	server := azurite(t)
	bucket := standin.NewBucket(t, server)
	put(t, bucket.Store(t, "in"), "a", "x")
	host, _, _ := strings.Cut(strings.TrimPrefix(server.BlobURL, "http://"), "/")
	same := func(raw string) {
		s := mustOpenStore(t, raw)
		if wantContent(t, s, "a", storage.Range{}, "x"); s.URL("a") != bucket.URL+"/in/a" {
			t.Errorf("%s holds %s", raw, s.URL("a"))
		}
	}
	same("azblob://" + bucket.Name + "/in?protocol=http&localemu=true&domain=" + host)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", server.ConnectionString())
	same("azblob://" + bucket.Name + "/in/")
	same("wasbs://" + bucket.Name + "@" + standin.AzureAccount + ".blob.core.windows.net/in")
}

// Azurite has no hierarchical namespace, so this server lists as Azure documents
// one: real folders, each before any longer name, two entries to a page.
func TestHierarchicalNamespaceIsListedInKeyOrder(t *testing.T) {
	t.Parallel()
	names := strings.Fields("0 1 a/ a/1 a/2/ a/2/x a-b/ a-b/1 a.json a0")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		var entries []string
		var next string
		for _, name := range names[max(0, slices.Index(names, query.Get("marker"))):] {
			path, folder := strings.CutSuffix(name, "/")
			switch rest, ok := strings.CutPrefix(path, query.Get("prefix")); {
			case !ok || query.Has("delimiter") && strings.Contains(rest, "/"):
			case strings.ReplaceAll(path, "/", "\x00") < strings.ReplaceAll(query.Get("startFrom"), "/", "\x00"):
			case len(entries) == 2:
				next = cmp.Or(next, name)
			case folder && query.Has("delimiter"):
				entries = append(entries, "<BlobPrefix><Name>"+name+"</Name></BlobPrefix>")
			default:
				kind := map[bool]string{true: "directory", false: "file"}[folder]
				entries = append(entries, "<Blob><Name>"+path+"</Name><Properties><ResourceType>"+kind+"</ResourceType></Properties></Blob>")
			}
		}
		_, _ = io.WriteString(w, fmt.Sprint("<EnumerationResults><Blobs>", strings.Join(entries, ""), "</Blobs><NextMarker>", next, "</NextMarker></EnumerationResults>"))
	}))
	defer server.Close()
	s := mustOpenStore(t, "abfss://lake@account.dfs.core.windows.net?sig=testing&endpoint="+server.URL)
	all := strings.Fields("0 1 a-b/1 a.json a/1 a/2/x a0")
	wantKeys(t, s, storage.Query{}, all...)
	for i, key := range all {
		wantKeys(t, s, storage.Query{After: key}, all[i+1:]...)
	}
	for o := range s.List(t.Context(), storage.Query{}) {
		if o.Quiet == 0 {
			t.Errorf("%s, which may have more flushes to come, has no quiet period", o.Key)
		}
	}
	wantKeys(t, s, storage.Query{Shallow: true}, "0", "1", "a-b/", "a.json", "a/", "a0")
}

func TestQueueNames(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"events", "arn:aws:sqs:us-east-1:123456789012:events", "projects/p/topic/t", "http://127.0.0.1:1/events?sig=hush", "http://me:hush@127.0.0.1:1/a/b"} {
		_, err := cloud.OpenQueue(t.Context(), name)
		if wantError(t, name, err, cloud.ErrQueueName); strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("a secret is in %q", err)
		}
	}
}
