package glue

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
)

var apis call.Shared[*api]

// api sends Glue's actions. The SDK's package for Glue would add 7 MB to the program, for four of them.
type api struct {
	client   *call.Client
	endpoint string
}

// sdkParams are those that the SDK's configuration takes.
var sdkParams = append(slices.Clone(call.AWSParams), "fips", "dualstack")

// CheckParams refuses a parameter that Glue does not take.
func CheckParams(a catalog.Address) error {
	return a.CheckParams(append(slices.Clone(sdkParams), "endpoint")...)
}

func newAPI(ctx context.Context, a catalog.Address) (*api, error) {
	if err := CheckParams(a); err != nil {
		return nil, err
	}
	config, err := call.LoadAWS(ctx, call.Pick(a.Params, sdkParams...))
	if err != nil {
		return nil, err
	}
	endpoint := strings.TrimSuffix(cmp.Or(a.Params.Get("endpoint"), configuredEndpoint(ctx, config)), "/")
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, refusal.Errorf("Glue's endpoint must be https://HOST or http://HOST, with no password: check --catalog's parameters endpoint and region")
	}
	return &api{call.NewSigned(endpoint, config, "glue"), endpoint}, nil
}

// The SDK's sources of settings, which are the URL's parameters, the environment and the profile, have these methods.
type (
	endpointSource interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	fipsSource interface {
		GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
	}
	dualStackSource interface {
		GetUseDualStackEndpoint(context.Context) (aws.DualStackEndpointState, bool, error)
	}
)

func configuredEndpoint(ctx context.Context, config aws.Config) string {
	var (
		own       string
		fips      aws.FIPSEndpointState
		dualStack aws.DualStackEndpointState
	)
	for _, source := range config.ConfigSources {
		if s, ok := source.(endpointSource); ok && own == "" {
			own, _, _ = s.GetServiceBaseEndpoint(ctx, "Glue")
		}
		if s, ok := source.(fipsSource); ok && fips == aws.FIPSEndpointStateUnset {
			fips, _, _ = s.GetUseFIPSEndpoint(ctx)
		}
		if s, ok := source.(dualStackSource); ok && dualStack == aws.DualStackEndpointStateUnset {
			dualStack, _, _ = s.GetUseDualStackEndpoint(ctx)
		}
	}
	service, domain := "glue", "amazonaws.com"
	if fips == aws.FIPSEndpointStateEnabled {
		service = "glue-fips"
	}
	switch china, dual := strings.HasPrefix(config.Region, "cn-"), dualStack == aws.DualStackEndpointStateEnabled; {
	case china && dual:
		domain = "api.amazonwebservices.com.cn"
	case china:
		domain = "amazonaws.com.cn"
	case dual:
		domain = "api.aws"
	}
	return cmp.Or(own, aws.ToString(config.BaseEndpoint), "https://"+service+"."+config.Region+"."+domain)
}

// request has the fields of all four actions.
type request struct {
	CatalogID    string `json:"CatalogId,omitempty"`
	DatabaseName string `json:",omitempty"`
	Name         string `json:",omitempty"`
	TableInput   *entry `json:",omitempty"`
	VersionID    string `json:"VersionId,omitempty"`
	SkipArchive  bool   `json:",omitempty"`
}

type reply struct {
	Table *struct {
		entry
		VersionID string `json:"VersionId"`
	}
	Database struct{ LocationURI string }
}

// Each action is safe to repeat: a create that landed is then AlreadyExistsException, and an update names the version that it replaces.
func (a *api) do(ctx context.Context, action, what string, in request) (out reply, err error) {
	_, err = a.client.Do(ctx, call.Request{
		What: what, Method: http.MethodPost, URL: a.endpoint + "/", In: in, Out: &out,
		Header: http.Header{"X-Amz-Target": {"AWSGlue." + action}, "Content-Type": {"application/x-amz-json-1.1"}},
		Denied: "Allow glue:" + action + " on the catalog, the database and the table, in IAM and in Lake Formation if that is in use",
	})
	return out, err
}

func notFound(err error) bool { return call.Answer(err).Code == "EntityNotFoundException" }
