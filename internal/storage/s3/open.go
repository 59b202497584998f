// Package s3 is the driver for Amazon S3 and servers that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob/s3blob"

	"github.com/silt/silt/internal/storage"
	"github.com/silt/silt/internal/storage/remote"
)

// Open returns the store at an s3:// location, whose parameters are gocloud's.
// Requests go through the SDK itself, because gocloud escapes keys.
func Open(ctx context.Context, l storage.Location) (storage.Store, error) {
	params := maps.Clone(l.Params)
	endpoint := params.Get("endpoint")
	delete(params, "endpoint")
	if endpoint != "" && !strings.Contains(endpoint, "://") {
		return nil, fmt.Errorf("the endpoint %q must start with http:// or https://", endpoint)
	}
	var opener s3blob.URLOpener
	opened, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: "s3", Host: l.Bucket, RawQuery: params.Encode()})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // The outer error repeats the parameters.
	}
	var client *s3.Client
	if !opened.As(&client) {
		return nil, errors.New("gocloud gave no S3 client")
	}
	b := &bucket{name: &l.Bucket, encryption: opener.Options.EncryptionType, kmsKey: optional(opener.Options.KMSEncryptionID)}
	if b.kmsKey != nil {
		b.encryption = cmp.Or(b.encryption, types.ServerSideEncryptionAwsKms)
	}
	options := client.Options()
	options.BaseEndpoint = cmp.Or(optional(endpoint), options.BaseEndpoint)
	if !params.Has("use_path_style") && !params.Has("s3ForcePathStyle") && options.BaseEndpoint != nil {
		options.UsePathStyle = !strings.Contains(*options.BaseEndpoint, ".amazonaws.com")
	}
	if options.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		b.checksum = types.ChecksumAlgorithmCrc32
	}
	b.client.Store(s3.New(options, singleAttempts))
	return remote.New(b, l), nil
}

func singleAttempts(o *s3.Options) {
	o.Region = cmp.Or(o.Region, "us-east-1") // S3 answers with the right one.
	o.Retryer, o.RetryMaxAttempts, o.Logger = aws.NopRetryer{}, 0, logging.Nop{}
	o.ContinueHeaderThresholdBytes = -1
	if o.Credentials != nil {
		o.Credentials = credentials{o.Credentials}
	}
	transport := remote.Transport()
	if own, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		if config := own.GetTransport().TLSClientConfig; config != nil && config.RootCAs != nil { // AWS_CA_BUNDLE
			transport = transport.Clone()
			transport.TLSClientConfig = config
			config.NextProtos = nil
		}
	}
	o.HTTPClient = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type credentials struct{ aws.CredentialsProvider }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, remote.NoCredentials(err)
	}
	return found, nil
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
