package s3

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/storage"
)

// emptyBodyHash is the SHA-256 of no bytes.
const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// direct repeats, for other keys, a read that the SDK has made. The SDK builds
// its middleware and resolves its endpoint for every request, which costs more
// than loading a tiny file. A direct read only succeeds or declines: whatever
// goes wrong is asked again of the SDK, and it alone reads errors.
type direct struct {
	base, region string
	credentials  aws.CredentialsProvider
	signer       *v4.Signer
	client       s3.HTTPClient
}

// learnDirect returns nil unless the SDK's request was a plain signed one.
func learnDirect(options s3.Options, key string, result middleware.Metadata) *direct {
	response, ok := awsmiddleware.GetRawResponse(result).(*smithyhttp.Response)
	if !ok || response.Request == nil {
		return nil
	}
	sent := response.Request
	folder, ok := strings.CutSuffix(sent.URL.EscapedPath(), httpbinding.EscapePath(key, false))
	if !ok || !strings.Contains(sent.Header.Get("Authorization"), "/"+options.Region+"/s3/aws4_request") {
		return nil
	}
	return &direct{
		base: sent.URL.Scheme + "://" + sent.URL.Host + folder, region: options.Region, credentials: options.Credentials, client: options.HTTPClient,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
}

// get returns nil to decline.
func (d *direct) get(ctx context.Context, key string, r storage.Range, requesterPays bool) *http.Response {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.base+httpbinding.EscapePath(key, false), nil)
	if err != nil {
		return nil
	}
	request.Header["If-Match"], request.Header["X-Amz-Content-Sha256"] = []string{*etag(r.Version)}, []string{emptyBodyHash}
	if requesterPays {
		request.Header.Set(payerHeader, payer)
	}
	want := http.StatusOK
	if header := remote.RangeHeader(r); header != "" {
		request.Header["Range"], want = []string{header}, http.StatusPartialContent
	}
	keys, err := d.credentials.Retrieve(ctx)
	if err != nil || d.signer.SignHTTP(ctx, keys, request, emptyBodyHash, "s3", d.region, time.Now()) != nil {
		return nil
	}
	response, err := d.client.Do(request)
	if err != nil {
		return nil
	}
	if response.StatusCode != want {
		_ = response.Body.Close()
		return nil
	}
	return response
}
