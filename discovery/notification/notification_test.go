package notification

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	oddKey     = "d=1/a b+c%20.json"
	escapedKey = "in/d%3D1/a+b%2Bc%2520.json"
	s3Root     = "s3://landing/in/"
	gcsRoot    = "gs://landing/in/"
	azureRoot  = "abfss://landing@acct.dfs.core.windows.net/in/"
)

// named is a store in memory that passes for a cloud's.
type named struct {
	storage.Store
	root string
}

func (n named) URL(key string) string { return n.root + key }

func s3Event(name, key string) string {
	return fmt.Sprintf(`{"Records":[{"eventVersion":"2.9","novelty":{},"eventName":%q,"eventTime":"2026-03-04T12:00:00.1Z",
		"s3":{"bucket":{"name":"landing"},"object":{"key":%q,"size":9,"eTag":"tag"}}}]}`, name, key)
}

func viaSNS(body string) string {
	quoted, _ := json.Marshal(body)
	return `{"Type":"Notification","TopicArn":"arn:aws:sns:x:1:t","Message":` + string(quoted) + `}`
}

func viaEventBridge(kind, key string) string {
	return fmt.Sprintf(`{"version":"0","detail-type":%q,"source":"aws.s3","detail":{"bucket":{"name":"landing"},"object":{"key":%q,"size":9,"etag":"tag"}}}`, kind, key)
}

func grid(typeKey, kind, path, data string) string {
	return fmt.Sprintf(`{%q:"Microsoft.Storage.%s","subject":"/blobServices/default/containers/landing/blobs/%s","data":{%s}}`, typeKey, kind, path, data)
}

func TestEveryKindOfEventNamesTheFileAsAListingDoes(t *testing.T) {
	// An event's own word gives version "tag" and size 9; asking the store gives version 1 and size 2.
	announced, asked := []string{oddKey + " tag 9"}, []string{oddKey + " 1 2"}
	blob := func(host, api string) string {
		return fmt.Sprintf(`"api":%q,"url":"https://acct.%s.core.windows.net/landing/in/x","eTag":"\"tag\"","contentLength":9`, api, host)
	}
	renamed := func(path string) string {
		return `"destinationUrl":"https://acct.dfs.core.windows.net/landing/` + path + `"`
	}
	created, testEvent := s3Event("ObjectCreated:Put", escapedKey), `{"Service":"Amazon S3","Event":"s3:TestEvent"}`
	gcsObject := `{"kind":"storage#object","bucket":"landing","name":"in/` + oddKey + `","generation":"tag","size":"9"}`
	gcs := func(kind string) map[string]string {
		return map[string]string{"eventType": kind, "bucketId": "landing", "objectId": "in/" + oddKey}
	}
	for name, c := range map[string]struct {
		root, body string
		attributes map[string]string
		want       []string
	}{
		"S3":                    {root: s3Root, body: created, want: announced},
		"MinIO":                 {root: s3Root, body: s3Event("s3:ObjectCreated:CompleteMultipartUpload", escapedKey), want: announced},
		"SNS":                   {root: s3Root, body: viaSNS(created), want: announced},
		"S3 deletion":           {root: s3Root, body: s3Event("ObjectRemoved:Delete", escapedKey)},
		"S3 test":               {root: s3Root, body: testEvent},
		"SNS test":              {root: s3Root, body: viaSNS(testEvent)},
		"EventBridge":           {root: s3Root, body: viaEventBridge("Object Created", "in/plain.json"), want: []string{"plain.json tag 9"}},
		"EventBridge, raw":      {root: s3Root, body: viaEventBridge("Object Created", "in/"+oddKey), want: asked},
		"EventBridge, escaped":  {root: s3Root, body: viaEventBridge("Object Created", escapedKey), want: asked},
		"EventBridge deletion":  {root: s3Root, body: viaEventBridge("Object Deleted", escapedKey)},
		"GCS":                   {root: gcsRoot, body: gcsObject, attributes: gcs("OBJECT_FINALIZE"), want: announced},
		"GCS without a payload": {root: gcsRoot, attributes: gcs("OBJECT_FINALIZE"), want: asked},
		"GCS deletion":          {root: gcsRoot, body: gcsObject, attributes: gcs("OBJECT_DELETE")},
		"Event Grid": {root: azureRoot, want: announced,
			body: base64.StdEncoding.EncodeToString([]byte(grid("eventType", "BlobCreated", "in/"+oddKey, blob("blob", "PutBlob"))))},
		"CloudEvents, in an array": {root: azureRoot, body: "[" + grid("type", "BlobCreated", "in/"+oddKey, blob("blob", "PutBlockList")) + "]", want: announced},
		"ADLS create":              {root: azureRoot, body: grid("eventType", "BlobCreated", "in/"+oddKey, blob("dfs", "CreateFile"))},
		"ADLS flush":               {root: azureRoot, body: grid("eventType", "BlobCreated", "in/"+oddKey, blob("dfs", "FlushWithClose")), want: asked},
		"ADLS rename":              {root: azureRoot, body: grid("type", "BlobRenamed", "x", renamed("in/d=1/a%20b+c%2520.json")), want: asked},
		"ADLS folder rename":       {root: azureRoot, body: grid("type", "DirectoryRenamed", "x", renamed("in/d=1")), want: asked},
		"ADLS rename of SOURCE":    {root: azureRoot, body: grid("type", "DirectoryRenamed", "x", renamed("in")), want: asked},
		"ADLS rename elsewhere":    {root: azureRoot, body: grid("type", "DirectoryRenamed", "x", renamed("inn"))},
		"Event Grid deletion":      {root: azureRoot, body: grid("type", "BlobDeleted", "in/"+oddKey, blob("blob", "DeleteBlob"))},
	} {
		store := named{stores.NewMemory("b"), c.root}
		source, _ := discovery.NewSource(store, discovery.Filter{})
		if err := stores.Put(t.Context(), store, oddKey, []byte("{}")); err != nil {
			t.Fatal(err)
		}
		files, err := Files(t.Context(), source, []byte(c.body), c.attributes)
		var got []string
		for _, f := range files {
			got = append(got, fmt.Sprint(strings.TrimPrefix(f.URL, c.root), " ", f.Version, " ", f.Size))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestUnreadableEvents(t *testing.T) {
	for _, body := range []string{"", "hello", "{}", "[1]", `{"Records":[{}]}`, `{"Records":7}`, s3Event("ObjectCreated:Put", "%zz"), viaSNS("hello"), grid("type", "BlobCreated", "a", "")} {
		if err := Check([]byte(body)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%q: %v", body, err)
		}
	}
}
