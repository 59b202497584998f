package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/storage"
)

type bucket struct {
	client atomic.Pointer[s3.Client] // replaced if the bucket is in another region
	direct atomic.Pointer[direct]
	// name is what requests call the bucket: its own name, or an access point's.
	name          *string
	requesterPays bool
	// located is set, under its lock, once the server has been asked for the bucket's region.
	locating   sync.Mutex
	located    bool
	encryption types.ServerSideEncryption
	kmsKey     *string
	checksum   types.ChecksumAlgorithm
}

func version(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func etag(version string) *string {
	if version == "" {
		return nil
	}
	return aws.String(`"` + version + `"`)
}

func (b *bucket) Stat(ctx context.Context, key string) (storage.Object, string, error) {
	client := b.client.Load()
	out, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return storage.Object{}, "", b.classify(ctx, client, err, ofStats)
	}
	o := storage.Object{Key: key, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified), Version: version(out.ETag)}
	return o, out.Metadata[remote.MarkName], nil
}

func (b *bucket) Get(ctx context.Context, key string, r storage.Range) (io.ReadCloser, string, error) {
	// Only a pinned read goes direct, because only there is the object expected to exist.
	if d := b.direct.Load(); d != nil && r.Version != "" {
		if response := d.get(ctx, key, r, b.requesterPays); response != nil {
			return response.Body, version(new(response.Header.Get("Etag"))), nil
		}
		b.direct.Store(nil) // Until a read succeeds, so that an outage doesn't double the requests.
	}
	client := b.client.Load()
	out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: &key, IfMatch: etag(r.Version), Range: optional(remote.RangeHeader(r))})
	if err != nil {
		return nil, "", b.classify(ctx, client, err, ofReads)
	}
	if b.direct.Load() == nil {
		b.direct.Store(learnDirect(client.Options(), key, out.ResultMetadata))
	}
	return remote.Ranged(out.Body, r, aws.ToString(out.ContentRange)), version(out.ETag), nil
}

func (b *bucket) List(ctx context.Context, q storage.Query, token string) (remote.Page, error) {
	in := &s3.ListObjectsV2Input{
		Bucket: b.name, Prefix: &q.Prefix, ContinuationToken: optional(token),
		EncodingType: types.EncodingTypeUrl, // XML can't hold every key.
	}
	if q.Shallow {
		in.Delimiter = aws.String("/")
	}
	if token == "" {
		in.StartAfter = optional(q.After)
	}
	client := b.client.Load()
	out, err := client.ListObjectsV2(ctx, in)
	if err != nil {
		err = b.classify(ctx, client, err, ofLists)
		// S3 gives no reason of its own for this.
		if r, refused := errors.AsType[*remote.Refusal](err); refused && r.Code == "AccessDenied" && !b.requesterPays {
			r.Advice = "listing needs s3:ListBucket. If the bucket's requester pays, also add the parameter requester_pays=true to its location"
		}
		return remote.Page{}, err
	}
	page := remote.Page{Next: aws.ToString(out.NextContinuationToken)}
	if out.IsTruncated == nil || *out.IsTruncated && page.Next == "" {
		return remote.Page{}, errors.New("the listing's reply is incomplete")
	}
	for _, o := range out.Contents {
		page.Objects = append(page.Objects, storage.Object{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Version: version(o.ETag)})
	}
	for _, folder := range out.CommonPrefixes {
		page.Objects = append(page.Objects, storage.Object{Key: aws.ToString(folder.Prefix), Folder: true})
	}
	for i := 0; i < len(page.Objects) && err == nil && out.EncodingType == types.EncodingTypeUrl; i++ {
		page.Objects[i].Key, err = url.QueryUnescape(page.Objects[i].Key)
	}
	return page, err
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, mark string, ifAbsent bool) error {
	in := &s3.PutObjectInput{
		Bucket: b.name, Key: &key, Body: bytes.NewReader(data), Metadata: map[string]string{remote.MarkName: mark},
		ServerSideEncryption: b.encryption, SSEKMSKeyId: b.kmsKey,
	}
	if ifAbsent {
		in.IfNoneMatch = aws.String("*")
	}
	client := b.client.Load()
	_, err := client.PutObject(ctx, in)
	return b.classify(ctx, client, err, ofWrites)
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	client := b.client.Load()
	_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key, IfMatch: etag(version)})
	return b.classify(ctx, client, err, ofReads)
}
