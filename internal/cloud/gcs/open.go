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

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// Open returns the store at a gs:// location.
func Open(ctx context.Context, l stores.Location) (storage.Store, error) {
	b := &bucket{name: l.Bucket}
	endpoint, anonymous := os.Getenv("STORAGE_EMULATOR_HOST"), false
	var adjusted adjuster
	for name := range l.Params {
		var err error
		switch value := l.Params.Get(name); name {
		case "endpoint":
			endpoint = value
		case "anonymous":
			if anonymous, err = strconv.ParseBool(value); err != nil {
				return nil, fmt.Errorf("the parameter anonymous is %q, not true or false", value)
			}
		case "user_project":
			adjusted.payer = value
		case "kms_key_name":
			b.kmsKey = value
		default:
			return nil, fmt.Errorf("unknown query parameter %q: gs:// takes endpoint, anonymous, kms_key_name and user_project", name)
		}
	}
	var options []option.ClientOption
	if endpoint != "" {
		if !strings.Contains(endpoint, "://") {
			endpoint = "http://" + endpoint
		}
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+"/storage/v1/"))
	}
	client := &http.Client{Transport: adjusted}
	emulated := strings.HasPrefix(endpoint, "http://") || os.Getenv("STORAGE_EMULATOR_HOST") != "" && !l.Params.Has("endpoint")
	if l.Lender != nil {
		client = remote.LentClient(l.Lender, adjusted, func(r *http.Request, loan stores.Loan) { r.Header.Set("Authorization", "Bearer "+loan.Token) })
	} else if !anonymous && !emulated {
		found, err := google.FindDefaultCredentials(context.WithoutCancel(ctx), api.CloudPlatformScope)
		if err != nil {
			return nil, remote.NoCredentials(err)
		}
		client.Transport = &oauth2.Transport{Source: tokens{found.TokenSource}, Base: adjusted}
	}
	service, err := api.NewService(ctx, append(options, option.WithHTTPClient(client))...)
	if err != nil {
		return nil, err
	}
	b.objects = service.Objects
	return remote.New(b, l), nil
}

// adjuster adds to every request what the client has no general setting for.
type adjuster struct {
	// payer is the project that is billed for the use of a requester-pays bucket.
	payer string
}

func (a adjuster) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	// GCS would otherwise unzip an object that has Content-Encoding gzip, and ignore the range asked for.
	if query.Get("alt") == "media" {
		r.Header.Set("Accept-Encoding", "gzip")
	}
	if a.payer != "" {
		query.Set("userProject", a.payer)
		r.URL.RawQuery = query.Encode()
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
