package azure

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// Credentials reach one storage account's blobs and queues. One field is set.
type Credentials struct {
	// SAS is a shared access signature, as a URL's query.
	SAS   string
	Key   string
	Token azcore.TokenCredential
}

// FindCredentials takes a signature among a URL's parameters, else what the
// AZURE_STORAGE_* variables hold for this account, else the SDK's usual chain.
func FindCredentials(account string, params url.Values) (Credentials, error) {
	if params.Has("sig") {
		signature := url.Values{}
		for name, values := range params {
			if stores.IsSASParam(name) {
				signature[name] = values
			}
		}
		return Credentials{SAS: signature.Encode()}, nil
	}
	named := os.Getenv("AZURE_STORAGE_ACCOUNT")
	for _, c := range []struct {
		Credentials
		applies bool
	}{
		{Credentials{Key: os.Getenv("AZURE_STORAGE_KEY")}, named == "" || named == account},
		{Credentials{SAS: strings.TrimPrefix(os.Getenv("AZURE_STORAGE_SAS_TOKEN"), "?")}, named == "" || named == account},
		{Credentials{Key: connectionSetting(account, "AccountKey")}, true},
		{Credentials{SAS: connectionSetting(account, "SharedAccessSignature")}, true},
	} {
		if c.applies && c.Credentials != (Credentials{}) {
			return c.Credentials, nil
		}
	}
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return Credentials{}, remote.NoCredentials(err)
	}
	return Credentials{Token: tokens{chain}}, nil
}

// connectionSetting reads the connection string, if it is this account's.
func connectionSetting(account, name string) string {
	if stores.AzureSetting("AccountName") != account && !strings.Contains(stores.AzureSetting("BlobEndpoint"), "//"+account+".") {
		return ""
	}
	return stores.AzureSetting(name)
}

type tokens struct{ azcore.TokenCredential }

func (t tokens) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := t.TokenCredential.GetToken(ctx, options)
	if err != nil {
		return token, remote.NoCredentials(err)
	}
	return token, nil
}

// Refusal restates the SDK's error in one line, with no URL in it. Meanings are by error code.
func Refusal(err error, meanings map[string]error) error {
	refused, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return remote.WithoutURL(err)
	}
	r := &remote.Refusal{Status: refused.StatusCode, Code: refused.ErrorCode, Means: meanings[refused.ErrorCode]}
	switch r.Code {
	case "BlobArchived", "BlobBeingRehydrated":
		r.Means, r.Advice = storage.ErrLocked, remote.Archived
	case "BlobUsesCustomerSpecifiedEncryption":
		r.Means, r.Advice = storage.ErrLocked, remote.OwnKey
	case "SnapshotsPresent":
		r.Advice = "the blob has snapshots, whose content may not be in the table, so Silt leaves it. Delete the snapshots first"
	}
	return r
}
