// Package gcs is the driver for Google Cloud Storage.
//
// It uses Google's JSON API client. The larger client built on that one, which
// gocloud wraps, brings gRPC's service mesh into every start of every command.
package gcs

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
	api "google.golang.org/api/storage/v1"

	"github.com/silt/silt/internal/storage"
	"github.com/silt/silt/internal/storage/remote"
)

// Open returns the store at a gs:// location.
func Open(ctx context.Context, l storage.Location) (storage.Store, error) {
	b := &bucket{name: l.Bucket}
	endpoint, anonymous := os.Getenv("STORAGE_EMULATOR_HOST"), false
	for name := range l.Params {
		var err error
		switch value := l.Params.Get(name); name {
		case "endpoint":
			endpoint = value
		case "anonymous":
			if anonymous, err = strconv.ParseBool(value); err != nil {
				return nil, fmt.Errorf("the parameter anonymous is %q, not true or false", value)
			}
		case "kms_key_name":
			b.kmsKey = value
		default:
			return nil, fmt.Errorf("unknown query parameter %q: gs:// takes endpoint, anonymous and kms_key_name", name)
		}
	}
	var options []option.ClientOption
	if endpoint != "" {
		if !strings.Contains(endpoint, "://") {
			endpoint = "http://" + endpoint
		}
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+"/storage/v1/"))
	}
	var transport http.RoundTripper = storedBytes{}
	emulated := strings.HasPrefix(endpoint, "http://") || os.Getenv("STORAGE_EMULATOR_HOST") != "" && !l.Params.Has("endpoint")
	if !anonymous && !emulated {
		found, err := google.FindDefaultCredentials(context.WithoutCancel(ctx), api.CloudPlatformScope)
		if err != nil {
			return nil, remote.NoCredentials(err)
		}
		transport = &oauth2.Transport{Source: tokens{found.TokenSource}, Base: transport}
	}
	service, err := api.NewService(ctx, append(options, option.WithHTTPClient(&http.Client{Transport: transport}))...)
	if err != nil {
		return nil, err
	}
	b.objects = service.Objects
	return remote.New(b, l), nil
}

// storedBytes accepts gzip on downloads. GCS would otherwise unzip an object
// that has Content-Encoding gzip, and ignore the range asked for.
type storedBytes struct{}

func (storedBytes) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Get("alt") == "media" {
		r = r.Clone(r.Context())
		r.Header.Set("Accept-Encoding", "gzip")
	}
	return remote.Transport().RoundTrip(r)
}

type tokens struct{ oauth2.TokenSource }

func (t tokens) Token() (*oauth2.Token, error) {
	token, err := t.TokenSource.Token()
	if err != nil {
		return nil, remote.NoCredentials(err)
	}
	return token, nil
}
