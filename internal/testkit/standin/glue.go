package standin

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// Catalog is moto's Glue as a user would give it to Silt.
func (m *Moto) Catalog() string { return "glue://?endpoint=" + url.QueryEscape(m.URL) }

// Glue sends one of Glue's actions, such as CreateDatabase, and decodes the reply into out, unless that is nil.
func (m *Moto) Glue(t testing.TB, action, body string, out any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, m.URL, strings.NewReader(body))
	check(t, err)
	request.Header.Set("X-Amz-Target", "AWSGlue."+action)
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	// Moto reads the service and the region here, and checks no signature.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+accessKey+"/20260101/"+region+"/glue/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if check(t, err); response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", action, response.Status, reply)
	}
	if out != nil {
		check(t, json.Unmarshal(reply, out))
	}
}
