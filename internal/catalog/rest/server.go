package rest

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
)

var (
	servers call.Shared[*server]
	awsHost = regexp.MustCompile(`(?:^|\.)(glue|s3tables)(?:-fips)?\.([a-z0-9-]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$`)
)

// server is what all the tables of a catalog share.
type server struct {
	address catalog.Address
	client  *call.Client
	// service is the AWS service that requests are signed for, if they are.
	service string
	// identity has the parameters that say who signs.
	identity  url.Values
	delegates bool

	fetching singleflight.Group
	fetched  atomic.Pointer[settings]
}

// signing says whether a catalog's requests are signed for AWS. Its service and region are those in the host, if any.
type signing struct {
	on              bool
	service, region string
}

// CheckParams refuses a parameter that this catalog does not take.
func CheckParams(a catalog.Address) error {
	_, err := readParams(a)
	return err
}

func readParams(a catalog.Address) (s signing, err error) {
	endpoint, err := url.Parse(a.Endpoint)
	if err != nil {
		return s, refusal.Of(err)
	}
	if host := awsHost.FindStringSubmatch(endpoint.Hostname()); host != nil {
		s.service, s.region = host[1], host[2]
	}
	if s.on, err = strconv.ParseBool(cmp.Or(a.Params.Get("sigv4"), strconv.FormatBool(s.service != "" || a.Params.Has("signing-name")))); err != nil {
		return s, refusal.Errorf("--catalog's parameter sigv4 must be true or false")
	}
	known := []string{"warehouse", "prefix", catalog.DelegationParam, "sigv4", "signing-name"}
	if s.on {
		return s, a.CheckParams(append(known, call.AWSParams...)...)
	}
	return s, a.CheckParams(append(known, call.BearerParams...)...)
}

func newServer(c catalog.Config) (*server, error) {
	s, params := &server{address: c.Address}, c.Address.Params
	signs, err := readParams(c.Address)
	if err != nil {
		return nil, err
	}
	if s.delegates, err = c.Address.Delegates(); err != nil {
		return nil, err
	}
	if !signs.on {
		auth, err := call.Bearer(c, c.Address.Endpoint+"/v1/oauth/tokens", "catalog")
		s.client = call.New(c.Address.Endpoint, auth)
		return s, err
	}
	identity := call.Pick(params, call.AWSParams...)
	if signs.region != "" && !identity.Has("region") {
		identity.Set("region", signs.region)
	}
	config, err := call.LoadAWS(context.Background(), identity)
	if err != nil {
		return nil, err
	}
	s.service = cmp.Or(params.Get("signing-name"), signs.service, "execute-api")
	s.client, s.identity = call.NewSigned(c.Address.Endpoint, config, s.service), identity
	return s, nil
}

// settings is the server's reply to /v1/config, merged with the URL's parameters.
type settings struct {
	// root is the URL below which the namespaces are.
	root string
	// separator joins the levels of a namespace, and is escaped already.
	separator string
	// properties are the defaults for every table's own.
	properties map[string]string
	// servesCredentials is whether credentials can be had without the table's metadata.
	servesCredentials bool
}

// settings asks the server once. Tables that start together share the request, and its failure.
func (s *server) settings(ctx context.Context) (*settings, error) {
	if known := s.fetched.Load(); known != nil {
		return known, nil
	}
	select {
	case result := <-s.fetching.DoChan("", func() (any, error) { return nil, s.fetch(context.WithoutCancel(ctx)) }):
		return s.fetched.Load(), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *server) fetch(ctx context.Context) error {
	if s.fetched.Load() != nil {
		return nil
	}
	var reply struct {
		Defaults, Overrides map[string]string
		Endpoints           []string
	}
	request := call.Request{
		What: "read the catalog's configuration", Method: http.MethodGet, URL: s.address.Endpoint + "/v1/config", Out: &reply,
		Denied: "Check --catalog's parameter warehouse, and that you may use that warehouse",
	}
	if warehouse := s.address.Params.Get("warehouse"); warehouse != "" {
		request.URL += "?warehouse=" + call.Escape(warehouse)
	}
	if _, err := s.client.Do(ctx, request); err != nil {
		if e := call.Answer(err); e.Status == http.StatusBadRequest || e.Status == http.StatusNotFound && e.Code != "" {
			return refusal.Errorf("%w. Check the path in --catalog, and its parameter warehouse", err)
		}
		return err
	}
	properties := merged(reply.Defaults, reply.Overrides)
	prefix := cmp.Or(reply.Overrides["prefix"], s.address.Params.Get("prefix"), reply.Defaults["prefix"])
	s.fetched.Store(&settings{
		root:              strings.TrimSuffix(s.base(reply.Overrides["uri"])+"/v1/"+escapeRest(strings.Trim(prefix, "/")), "/"),
		separator:         escapeRest(cmp.Or(properties["namespace-separator"], "%1F")),
		properties:        properties,
		servesCredentials: slices.Contains(reply.Endpoints, "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"),
	})
	return nil
}

// base follows the server to another of its own paths, but to no other host, which would then get the token.
func (s *server) base(uri string) string {
	typed, _ := url.Parse(s.address.Endpoint)
	named, err := url.Parse(uri)
	if err != nil || named.Scheme != typed.Scheme || !strings.EqualFold(named.Host, typed.Host) {
		return s.address.Endpoint
	}
	return typed.Scheme + "://" + typed.Host + strings.TrimRight(named.EscapedPath(), "/")
}

var unescaped = regexp.MustCompile(`[^\w%/.~:@!$&'()*+,;=-]`)

// escapeRest finishes the escaping of a piece of a path that the server may have escaped already.
func escapeRest(piece string) string { return unescaped.ReplaceAllStringFunc(piece, call.Escape) }

// namespace is the URL of a namespace.
func (s *settings) namespace(levels []string) string {
	escaped := make([]string, len(levels))
	for i, level := range levels {
		escaped[i] = call.Escape(level)
	}
	return s.root + "/namespaces/" + strings.Join(escaped, s.separator)
}
