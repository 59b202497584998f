package call

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	gcaws "gocloud.dev/aws"

	"github.com/silt/silt/internal/cloud/s3"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

// AWSParams are the URL parameters that say who calls AWS, and in which region.
var AWSParams = []string{"region", "profile", "role", "role_session_name", "role_external_id", "role_duration", "web_identity_token_file"}

// Pick returns the named parameters.
func Pick(params url.Values, names ...string) url.Values {
	picked := url.Values{}
	for _, name := range names {
		if params.Has(name) {
			picked.Set(name, params.Get(name))
		}
	}
	return picked
}

// SameIdentity has an S3 location reached as the catalog is, unless it has parameters of its own that say who calls.
func SameIdentity(l stores.Location, params url.Values) stores.Location {
	if l.Scheme == stores.S3 && l.Lender == nil && len(Pick(l.Params, "profile", "role", "anonymous")) == 0 {
		for name, values := range Pick(params, AWSParams...) {
			if !l.Params.Has(name) {
				l.Params[name] = values
			}
		}
	}
	return l
}

// LoadAWS reads the AWS configuration, as changed by parameters that s3:// locations also take.
func LoadAWS(ctx context.Context, params url.Values) (aws.Config, error) {
	config, err := gcaws.V2ConfigFromURLParams(context.WithoutCancel(ctx), params)
	if err != nil {
		return config, refusal.Errorf("the AWS settings of --catalog: %w", err)
	} else if config.Region == "" {
		return config, refusal.Errorf("the catalog's AWS region is not known: add the parameter region to --catalog, or set AWS_REGION")
	}
	return config, nil
}

// NewSigned returns a client that signs its requests for an AWS service.
func NewSigned(endpoint string, config aws.Config, service string) *Client {
	c := New(endpoint, sigV4{s3.Renewing(config.Credentials), v4.NewSigner(), service, config.Region})
	if own, ok := config.HTTPClient.(*awshttp.BuildableClient); ok {
		if trust := own.GetTransport().TLSClientConfig; trust != nil && trust.RootCAs != nil { // AWS_CA_BUNDLE
			t := transport().Clone()
			t.TLSClientConfig, trust.NextProtos = trust, nil
			c.http.Transport = t
		}
	}
	return c
}

type sigV4 struct {
	credentials     aws.CredentialsProvider
	signer          *v4.Signer
	service, region string
}

func (s sigV4) Sign(r *http.Request, body []byte) ([]string, error) {
	keys, err := s.credentials.Retrieve(r.Context())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	r.Header.Set("X-Amz-Content-Sha256", hash)
	// AWS answers a wrong signature with the request that it expected, session token and all.
	return []string{keys.SessionToken, keys.SecretAccessKey}, s.signer.SignHTTP(r.Context(), keys, r, hash, s.service, s.region, time.Now())
}

func (s sigV4) Renew(_ *http.Request, e *Error) bool {
	return s3.Expired(s.credentials, &smithy.GenericAPIError{Code: e.Code})
}

func (s sigV4) Advice() string {
	return "Check the AWS credentials and this machine's clock, and that they are for " + s.service + " in " + s.region
}
