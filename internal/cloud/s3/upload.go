package s3

import (
	"bytes"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/silt/silt/internal/cloud/remote"
)

type upload struct {
	bucket  *bucket
	client  *s3.Client
	key, id *string

	mu    sync.Mutex
	parts map[int]types.CompletedPart
}

func (b *bucket) Begin(ctx context.Context, key, mark string) (remote.Upload, error) {
	client := b.client.Load()
	out, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: b.name, Key: &key, Metadata: map[string]string{remote.MarkName: mark},
		ServerSideEncryption: b.encryption, SSEKMSKeyId: b.kmsKey, ChecksumAlgorithm: b.checksum,
	})
	if err != nil {
		return nil, b.classify(ctx, client, err, ofWrites)
	}
	return &upload{bucket: b, client: client, key: &key, id: out.UploadId, parts: map[int]types.CompletedPart{}}, nil
}

func (u *upload) Parallel() int { return 2 }

func (u *upload) Part(ctx context.Context, number int, data []byte) error {
	part := aws.Int32(int32(number))
	out, err := u.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: u.bucket.name, Key: u.key, UploadId: u.id, PartNumber: part, Body: bytes.NewReader(data), ChecksumAlgorithm: u.bucket.checksum,
	})
	if err != nil {
		return u.bucket.classify(ctx, u.client, err, ofWrites)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts[number] = types.CompletedPart{PartNumber: part, ETag: out.ETag, ChecksumCRC32: out.ChecksumCRC32}
	return nil
}

func (u *upload) Complete(ctx context.Context, parts int) error {
	var all types.CompletedMultipartUpload
	for number := 1; number <= parts; number++ {
		all.Parts = append(all.Parts, u.parts[number])
	}
	_, err := u.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: u.bucket.name, Key: u.key, UploadId: u.id, MultipartUpload: &all})
	return u.bucket.classify(ctx, u.client, err, ofWrites)
}

func (u *upload) Abort(ctx context.Context) {
	_, _ = u.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket.name, Key: u.key, UploadId: u.id})
}
