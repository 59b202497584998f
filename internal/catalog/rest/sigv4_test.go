package rest_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/tools"
)

// botocoreSignature signs a request again with AWS's Python SDK, which comes with moto.
const botocoreSignature = `
import json, sys
from botocore import auth, awsrequest, credentials
sent = json.loads(sys.argv[1])
request = awsrequest.AWSRequest("POST", sent["url"], sent["headers"], sent["body"].encode())
request.context["timestamp"] = sent["headers"]["x-amz-date"]
signer = auth.SigV4Auth(credentials.Credentials("testing", "testing-secret"), "s3tables", "eu-west-1")
print(signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request))`

func TestSignatureIsBotocores(t *testing.T) {
	dummyAWS(t)
	var sent []byte
	var authorization string
	f := newFake(t, `{"defaults":{"prefix":"arn%3Aaws%3As3tables%3A%3Abucket%2Fb"}}`, func(_ http.ResponseWriter, r *http.Request) {
		authorization = r.Header.Get("Authorization")
		_, names, _ := strings.Cut(authorization, "SignedHeaders=")
		names, _, _ = strings.Cut(names, ",")
		r.Header.Set("Host", r.Host)
		headers := map[string]string{}
		for name := range strings.SplitSeq(names, ";") {
			headers[name] = r.Header.Get(name)
		}
		body, _ := io.ReadAll(r.Body)
		sent, _ = json.Marshal(map[string]any{"url": "http://" + r.Host + r.RequestURI, "headers": headers, "body": string(body)})
	})
	c := config(t, f.url+"?signing-name=s3tables&region=eu-west-1", "a.b.né t")
	c.Token = "another-catalogs"
	check(t, open(t, c).Commit(t.Context(), none, none))
	tools.Require(t, "moto_server")
	want := harness.Exec(t, "", harness.Env(t.TempDir()), tools.Path(".tools", "env", "bin", "python"), "-c", botocoreSignature, string(sent))
	if !strings.HasSuffix(authorization, "Signature="+strings.TrimSpace(want)) {
		t.Errorf("%s, but botocore has %s", authorization, want)
	}
}
