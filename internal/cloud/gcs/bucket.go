package gcs

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"
	api "google.golang.org/api/storage/v1"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const objectFields = "name,size,updated,generation"

type bucket struct {
	objects *api.ObjectsService
	name    string
	kmsKey  string
}

// meanings gives the statuses that are an answer to one kind of request.
type meanings map[int]error

var (
	ofReads  = meanings{http.StatusNotFound: fs.ErrNotExist, http.StatusPreconditionFailed: storage.ErrChanged}
	ofWrites = meanings{http.StatusPreconditionFailed: fs.ErrExist}
)

func classify(err error, known meanings) error {
	refused, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	r := &remote.Refusal{Status: refused.Code, Code: reason(refused), Message: refused.Message, Means: known[refused.Code]}
	switch code := strings.ToLower(r.Code); {
	case r.Status == http.StatusPreconditionFailed && !failedCondition(code, refused.Message+refused.Body):
		r.Means = nil
	case code == "resourceisencryptedwithcustomerencryptionkey":
		r.Means, r.Advice = storage.ErrLocked, remote.OwnKey
	case code == "userprojectmissing" || r.Status == http.StatusBadRequest && strings.Contains(strings.ToLower(refused.Message+refused.Body), "requester pays"):
		r.Advice = "the bucket's requester pays. To accept the charges, add the parameter user_project=PROJECT to its location"
	}
	return r
}

var reasonPattern = regexp.MustCompile(`<Code>(\w+)</Code>|"reason":\s*"(\w+)"`)

// reason is the error's code. The client parses none from the refusal of a download, which may be XML.
func reason(refused *googleapi.Error) string {
	if len(refused.Errors) > 0 {
		return refused.Errors[0].Reason
	}
	if found := reasonPattern.FindStringSubmatch(refused.Body); found != nil {
		return found[1] + found[2]
	}
	return ""
}

// failedCondition tells the 412 that answers our own condition from one for an organisation's
// policy. The latter has a reason of its own, or our reason with the constraint's name in its text.
func failedCondition(reason, text string) bool {
	ours := reason == "" || reason == "conditionnotmet" || strings.ReplaceAll(reason, " ", "") == "preconditionfailed"
	return ours && !policyPattern.MatchString(text)
}

var policyPattern = regexp.MustCompile(`(?i)violates.*constraint`)

func object(o *api.Object) (storage.Object, error) {
	modified, err := time.Parse(time.RFC3339, o.Updated)
	return storage.Object{Key: o.Name, Size: int64(o.Size), Modified: modified, Version: strconv.FormatInt(o.Generation, 10)}, err
}

func generation(version string) (int64, error) {
	g, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return 0, storage.ErrChanged // No object has such a version.
	}
	return g, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (storage.Object, string, error) {
	found, err := b.objects.Get(b.name, key).Fields(objectFields, "metadata").Context(ctx).Do()
	if err != nil {
		return storage.Object{}, "", classify(err, ofReads)
	}
	o, err := object(found)
	return o, found.Metadata[remote.MarkName], err
}

func (b *bucket) Get(ctx context.Context, key string, r storage.Range) (io.ReadCloser, string, error) {
	call := b.objects.Get(b.name, key).Context(ctx)
	if r.Version != "" {
		g, err := generation(r.Version)
		if err != nil {
			return nil, "", err
		}
		call.IfGenerationMatch(g)
	}
	if header := remote.RangeHeader(r); header != "" {
		call.Header().Set("Range", header)
	}
	response, err := call.Download() //nolint:bodyclose // The caller closes what Ranged returns.
	if err != nil {
		return nil, "", classify(err, ofReads)
	}
	return remote.Ranged(response.Body, r, response.Header.Get("Content-Range")), response.Header.Get("X-Goog-Generation"), nil
}

func (b *bucket) List(ctx context.Context, q storage.Query, token string) (remote.Page, error) {
	call := b.objects.List(b.name).Prefix(q.Prefix).MaxResults(stores.PageSize).
		Fields("nextPageToken", "prefixes", "items("+objectFields+")").Context(ctx)
	if token != "" {
		call.PageToken(token)
	}
	if q.After != "" {
		call.StartOffset(q.After)
	}
	if q.Shallow {
		call.Delimiter("/")
	}
	out, err := call.Do()
	if err != nil {
		return remote.Page{}, classify(err, ofReads)
	}
	page := remote.Page{Next: out.NextPageToken}
	for _, item := range out.Items {
		o, err := object(item)
		if err != nil {
			return remote.Page{}, err
		}
		page.Objects = append(page.Objects, o)
	}
	for _, folder := range out.Prefixes {
		page.Objects = append(page.Objects, storage.Object{Key: folder, Folder: true})
	}
	return page, nil
}

func (b *bucket) insert(ctx context.Context, o *api.Object, mark string, content io.Reader, chunk int) *api.ObjectsInsertCall {
	o.Metadata = map[string]string{remote.MarkName: mark}
	call := b.objects.Insert(b.name, o).Fields("name").Context(ctx).
		Media(content, googleapi.ChunkSize(chunk), googleapi.ContentType("application/octet-stream"))
	if b.kmsKey != "" {
		call.KmsKeyName(b.kmsKey)
	}
	return call
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, mark string, ifAbsent bool) error {
	sum := binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
	call := b.insert(ctx, &api.Object{Name: key, Crc32c: base64.StdEncoding.EncodeToString(sum)}, mark, bytes.NewReader(data), 0)
	if ifAbsent {
		call.IfGenerationMatch(0)
	}
	_, err := call.Do()
	return classify(err, ofWrites)
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	call := b.objects.Delete(b.name, key).Context(ctx)
	if version != "" {
		g, err := generation(version)
		if err != nil {
			return err
		}
		call.IfGenerationMatch(g)
	}
	return classify(call.Do(), ofReads)
}
