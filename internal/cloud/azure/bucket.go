package azure

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

type bucket struct {
	client *container.Client
	scope  *blob.CPKScopeInfo
	// flat is set once a listing shows that the account has no hierarchical namespace.
	flat atomic.Bool
	// quiet is the quiet period of a blob that can be seen half written.
	quiet time.Duration
}

// The error codes that are an answer to each kind of request.
var (
	ofReads  = map[string]error{"BlobNotFound": fs.ErrNotExist, "ConditionNotMet": storage.ErrChanged}
	ofLists  = map[string]error{"ContainerNotFound": fs.ErrNotExist}
	ofWrites = map[string]error{"BlobAlreadyExists": fs.ErrExist, "PathAlreadyExists": fs.ErrExist, "ConditionNotMet": fs.ErrExist}
)

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func version(etag *azcore.ETag) string { return strings.Trim(string(value(etag)), `"`) }

func ifVersion(version string) *blob.AccessConditions {
	if version == "" {
		return nil
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + version + `"`))}}
}

func metadata(all map[string]*string, name string) string {
	for key, v := range all {
		if strings.EqualFold(key, name) {
			return value(v)
		}
	}
	return ""
}

// refuseFolder keeps an ADLS folder, which is served as an empty blob, from passing for a file.
func refuseFolder(all map[string]*string) error {
	if strings.EqualFold(metadata(all, "hdi_isfolder"), "true") {
		return &remote.Refusal{Status: http.StatusNotFound, Message: "it is a folder", Means: fs.ErrNotExist}
	}
	return nil
}

// describe adds what follows from a blob's kind. Only a hierarchical namespace gives it a resource type.
func (b *bucket) describe(o storage.Object, kind blob.BlobType, resourceType string, md5 []byte) storage.Object {
	// These are written in place, and keep any Content-MD5 that they were given at first.
	inPlace := kind == blob.BlobTypeAppendBlob || kind == blob.BlobTypePageBlob
	if inPlace || resourceType != "" { // Each flush shows a little more of an ADLS file.
		o.Quiet = b.quiet
	}
	if !inPlace && len(md5) > 0 {
		o.Digest = stores.Digest(md5, o.Size)
	}
	return o
}

func (b *bucket) Stat(ctx context.Context, key string) (storage.Object, string, error) {
	var reply *http.Response
	out, err := b.client.NewBlobClient(key).GetProperties(policy.WithCaptureResponse(ctx, &reply), nil)
	if err != nil {
		return storage.Object{}, "", Refusal(err, ofReads)
	}
	o := storage.Object{Key: key, Size: value(out.ContentLength), Modified: value(out.LastModified), Version: version(out.ETag)}
	o = b.describe(o, value(out.BlobType), reply.Header.Get("X-Ms-Resource-Type"), out.ContentMD5)
	return o, metadata(out.Metadata, remote.MarkName), refuseFolder(out.Metadata)
}

func (b *bucket) Get(ctx context.Context, key string, r storage.Range) (io.ReadCloser, string, error) {
	out, err := b.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}, AccessConditions: ifVersion(r.Version),
	})
	if err != nil {
		return nil, "", Refusal(err, ofReads)
	}
	return remote.Ranged(out.Body, r, value(out.ContentRange)), version(out.ETag), nil
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, mark string, ifAbsent bool) error {
	options := &blockblob.UploadOptions{Metadata: map[string]*string{remote.MarkName: &mark}, CPKScopeInfo: b.scope}
	if ifAbsent {
		options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
	}
	_, err := b.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), options)
	return Refusal(err, ofWrites)
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	_, err := b.client.NewBlobClient(key).Delete(ctx, &blob.DeleteOptions{AccessConditions: ifVersion(version)})
	return Refusal(err, ofReads)
}

type upload struct {
	client *blockblob.Client
	scope  *blob.CPKScopeInfo
	mark   string
}

func (b *bucket) Begin(_ context.Context, key, mark string) (remote.Upload, error) {
	return upload{b.client.NewBlockBlobClient(key), b.scope, mark}, nil
}

func (u upload) Parallel() int { return 2 }

func (u upload) blockID(number int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", u.mark, number))
}

func (u upload) Part(ctx context.Context, number int, data []byte) error {
	_, err := u.client.StageBlock(ctx, u.blockID(number), streaming.NopCloser(bytes.NewReader(data)), &blockblob.StageBlockOptions{CPKScopeInfo: u.scope})
	return Refusal(err, nil)
}

func (u upload) Complete(ctx context.Context, parts int) error {
	blocks := make([]string, parts)
	for i := range blocks {
		blocks[i] = u.blockID(i + 1)
	}
	_, err := u.client.CommitBlockList(ctx, blocks, &blockblob.CommitBlockListOptions{Metadata: map[string]*string{remote.MarkName: &u.mark}, CPKScopeInfo: u.scope})
	return Refusal(err, nil)
}

// Abort has nothing to do: Azure drops uncommitted blocks after a week.
func (u upload) Abort(context.Context) {}
