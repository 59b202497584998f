// Package azure is the driver for Azure Blob Storage, and for ADLS Gen2 through its Blob endpoint.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const defaultQuiet = 15 * time.Second

// Open returns the store at an Azure location. Its parameters are gocloud's, a
// shared access signature's, endpoint, encryption_scope and quiet_period. Requests go through
// the SDK itself, because gocloud escapes keys.
func Open(ctx context.Context, l stores.Location) (storage.Store, error) {
	b := &bucket{quiet: defaultQuiet}
	if text := l.Params.Get("quiet_period"); text != "" {
		var err error
		if b.quiet, err = time.ParseDuration(text); err != nil || b.quiet < 0 {
			return nil, fmt.Errorf("the parameter quiet_period is %q, not a length of time such as 30s or 5m", text)
		}
	}
	if scope := l.Params.Get("encryption_scope"); scope != "" {
		b.scope = &blob.CPKScopeInfo{EncryptionScope: &scope}
	}
	params := maps.Clone(l.Params)
	maps.DeleteFunc(params, func(name string, _ []string) bool {
		return name == "endpoint" || name == "encryption_scope" || name == "quiet_period" || stores.IsSASParam(name)
	})
	endpoint := cmp.Or(l.Params.Get("endpoint"), connectionSetting(l.Account, "BlobEndpoint"))
	service := azureblob.NewDefaultServiceURLOptions()
	service.AccountName, service.SASToken = l.Account, ""
	service.StorageDomain = cmp.Or(service.StorageDomain, "blob."+l.Domain)
	if endpoint != "" && !params.Has("domain") {
		service.Protocol = "" // A connection string's "http" is about its endpoint.
	}
	opener := azureblob.URLOpener{
		ServiceURLOptions: *service,
		MakeClient: func(found azureblob.ServiceURL, _ azureblob.ContainerName) (_ *container.Client, err error) {
			if endpoint == "" || params.Has("domain") {
				endpoint = string(found)
			}
			b.client, err = newClient(strings.TrimSuffix(endpoint, "/")+"/"+l.Bucket, l)
			return b.client, err
		},
	}
	if _, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: "azblob", Host: l.Bucket, RawQuery: params.Encode()}); err != nil {
		return nil, err
	}
	return remote.New(b, l), nil
}

func newClient(address string, l stores.Location) (*container.Client, error) {
	options := &container.ClientOptions{}
	options.Retry.MaxRetries = -1
	if l.Lender != nil {
		options.Transport = remote.LentClient(l.Lender, remote.Transport(), putSAS)
		return container.NewClientWithNoCredential(address, options)
	}
	found, err := FindCredentials(l.Account, l.Params)
	if err != nil {
		return nil, err
	}
	options.Transport = &http.Client{Transport: remote.Transport()}
	switch {
	case found.SAS != "":
		return container.NewClientWithNoCredential(address+"?"+found.SAS, options)
	case found.Key != "":
		key, err := container.NewSharedKeyCredential(l.Account, found.Key)
		if err != nil {
			return nil, errors.New("the storage account's key is not base64")
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	}
	return container.NewClient(address, found.Token, options)
}

func putSAS(r *http.Request, loan stores.Loan) {
	r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+strings.TrimPrefix(loan.SAS, "?"), "&")
}
