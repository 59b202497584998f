package options

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// publicParameters say how to reach a store. Any other parameter could be a credential.
var publicParameters = []string{
	"endpoint", "region", "profile", "use_path_style", "s3ForcePathStyle", "disable_https", "hostname_immutable",
	"dualstack", "fips", "accelerate", "anonymous", "ssetype", "kmskeyid", "kms_key_name", "encryption_scope",
	"domain", "protocol", "storage_account", "localemu", "cdn",
}

// PublicLocation spells a location so that it can be stored or shown, and means the same from any folder:
// a local path becomes absolute, and a URL loses its password and any parameter that could be a secret.
func PublicLocation(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		if absolute, err := filepath.Abs(location); err == nil && location != "" {
			return absolute
		}
		return location
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, _, _ := strings.Cut(rest, "/")
	// Azure's container@account has no colon.
	if at := strings.LastIndex(authority, "@"); at >= 0 && strings.Contains(authority[:at], ":") {
		rest = rest[at+1:]
	}
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, escaped, _ := strings.Cut(parameter, "=")
		plain, err := url.QueryUnescape(escaped)
		if err == nil && slices.Contains(publicParameters, name) && (name != "endpoint" || !strings.ContainsAny(plain, "@?")) {
			kept = append(kept, parameter)
		}
	}
	if len(kept) > 0 {
		rest += "?" + strings.Join(kept, "&")
	}
	return scheme + "://" + rest
}
