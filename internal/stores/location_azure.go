package stores

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

const publicAzure = "core.windows.net"

var sasParams = strings.Fields("sig sv ss srt sp se st spr sr si sip sdd ses skoid sktid skt ske sks skv saoid suoid scid " +
	"sduoid skdutid srh srq rscc rscd rsce rscl rsct")

// IsSASParam reports whether a URL parameter is part of an Azure shared access signature.
func IsSASParam(name string) bool { return slices.Contains(sasParams, name) }

func (l *Location) setAzureHost(scheme, host string) error {
	l.Scheme, l.Domain = Azure, publicAzure
	if scheme == "azblob" {
		l.Bucket = host
		l.Account = cmp.Or(l.Params.Get("storage_account"), os.Getenv("AZURE_STORAGE_ACCOUNT"), AzureSetting("AccountName"))
		if domain, ok := strings.CutPrefix(cmp.Or(l.Params.Get("domain"), os.Getenv("AZURE_STORAGE_DOMAIN")), "blob."); ok {
			l.Domain = domain
		} else if suffix := AzureSetting("EndpointSuffix"); suffix != "" {
			l.Domain = suffix
		}
		if l.Account == "" {
			return errors.New("azblob:// names no storage account: add ?storage_account=NAME or set AZURE_STORAGE_ACCOUNT")
		}
		return nil
	}
	container, host, _ := strings.Cut(host, "@")
	labels := strings.SplitN(strings.ToLower(host), ".", 3)
	if len(labels) < 3 || labels[1] != "dfs" && labels[1] != "blob" {
		return fmt.Errorf("write the location as %s://CONTAINER@ACCOUNT.dfs.%s/PATH", scheme, publicAzure)
	}
	l.Bucket, l.Account, l.Domain = container, labels[0], labels[2]
	return nil
}

// AzureSetting returns one setting of AZURE_STORAGE_CONNECTION_STRING, or "".
func AzureSetting(name string) string {
	for setting := range strings.SplitSeq(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), ";") {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}
