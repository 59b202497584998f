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
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob/s3blob"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const payerHeader, payer = "X-Amz-Request-Payer", "requester"

// Open returns the store at an s3:// location, whose parameters are gocloud's, access_point and requester_pays.
// Requests go through the SDK itself, because gocloud escapes keys.
func Open(ctx context.Context, l stores.Location) (storage.Store, error) {
	params := maps.Clone(l.Params)
	endpoint, accessPoint := params.Get("endpoint"), params.Get("access_point")
	requesterPays, err := strconv.ParseBool(cmp.Or(params.Get("requester_pays"), "false"))
	if err != nil {
		return nil, fmt.Errorf("the parameter requester_pays is %q, not true or false", params.Get("requester_pays"))
	}
	for _, own := range []string{"endpoint", "access_point", "requester_pays"} {
		delete(params, own)
	}
	if endpoint != "" && !strings.Contains(endpoint, "://") {
		return nil, fmt.Errorf("the endpoint %q must start with http:// or https://", endpoint)
	}
	if l.Lender != nil {
		delete(params, "anonymous")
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
	b := &bucket{name: new(cmp.Or(accessPoint, l.Bucket)), requesterPays: requesterPays, encryption: opener.Options.EncryptionType, kmsKey: optional(opener.Options.KMSEncryptionID)}
	if b.kmsKey != nil {
		b.encryption = cmp.Or(b.encryption, types.ServerSideEncryptionAwsKms)
	}
	options := client.Options()
	options.BaseEndpoint = cmp.Or(optional(endpoint), options.BaseEndpoint)
	if !params.Has("use_path_style") && !params.Has("s3ForcePathStyle") && options.BaseEndpoint != nil {
		options.UsePathStyle = !strings.Contains(*options.BaseEndpoint, ".amazonaws.com")
	}
	if strings.HasPrefix(accessPoint, "arn:") {
		options.UsePathStyle, options.UseARNRegion = false, true
	}
	if requesterPays {
		options.APIOptions = append(options.APIOptions, smithyhttp.SetHeaderValue(payerHeader, payer))
	}
	if options.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		b.checksum = types.ChecksumAlgorithmCrc32
	}
	if l.Lender != nil {
		options.Credentials = lent{l.Lender}
	}
	b.client.Store(s3.New(options, singleAttempts))
	return remote.New(b, l), nil
}

func singleAttempts(o *s3.Options) {
	o.Region = cmp.Or(o.Region, "us-east-1") // S3 answers with the right one.
	o.Retryer, o.RetryMaxAttempts, o.Logger = aws.NopRetryer{}, 0, logging.Nop{}
	o.ContinueHeaderThresholdBytes = -1
	o.Credentials = Renewing(o.Credentials)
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

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
