package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/storage"
)

// meanings gives the error codes that are an answer to one kind of request.
type meanings map[string]error

var (
	ofReads  = meanings{"NoSuchKey": fs.ErrNotExist, "PreconditionFailed": storage.ErrChanged}
	ofStats  = meanings{"NoSuchKey": fs.ErrNotExist, "NotFound": fs.ErrNotExist}
	ofLists  = meanings{"NoSuchBucket": fs.ErrNotExist}
	ofWrites = meanings{
		"PreconditionFailed": fs.ErrExist,
		// Another create of the key is under way, and may yet fail.
		"ConditionalRequestConflict": remote.ErrAgain, "OperationAborted": remote.ErrAgain,
		"RequestTimeout": remote.ErrAgain, "BadDigest": remote.ErrAgain, "InternalError": remote.ErrAgain, "SlowDown": remote.ErrAgain,
	}
)

const regionHeader = "X-Amz-Bucket-Region"

func (b *bucket) classify(ctx context.Context, used *s3.Client, err error, known meanings) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	api, refused := errors.AsType[smithy.APIError](err)
	if !answered || !refused {
		return err
	}
	r := &remote.Refusal{Status: response.HTTPStatusCode(), Code: api.ErrorCode(), Message: api.ErrorMessage(), Means: known[api.ErrorCode()]}
	switch {
	case r.Code == "InvalidObjectState":
		r.Means, r.Advice = storage.ErrLocked, remote.Archived
	case r.Code == "InvalidRequest" && strings.Contains(r.Message, "stored using a form of Server Side Encryption"):
		r.Means, r.Advice = storage.ErrLocked, remote.OwnKey
	case Expired(used.Options().Credentials, err):
		r.Means, r.Advice = remote.ErrAgain, "renew the credentials, or use a role, whose credentials renew themselves"
	case r.Status <= http.StatusBadRequest && b.follow(ctx, used, r.Status, response.Response.Header.Get(regionHeader)):
		r.Means = remote.ErrAgain
	}
	return r
}

// follow reports whether a refusal was for the wrong region, after which requests go to the right one.
func (b *bucket) follow(ctx context.Context, used *s3.Client, status int, region string) bool {
	b.locating.Lock()
	defer b.locating.Unlock()
	if b.client.Load() != used {
		return true
	}
	// For a bucket in one of the newer regions, only HeadBucket's refusal names the region.
	if region == "" && !b.located && status >= http.StatusMovedPermanently {
		out, err := used.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: b.name})
		if response, answered := errors.AsType[*smithyhttp.ResponseError](err); answered {
			status = response.HTTPStatusCode()
			region, b.located = response.Response.Header.Get(regionHeader), status != 0 && status < http.StatusInternalServerError
		} else if b.located = err == nil; b.located && out.BucketRegion != nil {
			region = *out.BucketRegion
		}
	}
	if region == "" || region == used.Options().Region {
		return false
	}
	b.client.Store(s3.New(used.Options(), func(o *s3.Options) { o.Region = region }))
	return true
}
