package standin

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"

	"github.com/silt/silt/internal/testkit/tools"
)

//go:embed unity.py
var unitySource string

// Unity's tokens. The reader's may change nothing, and gets no credentials to write with.
const (
	UnityToken       = "testing-writer"
	UnityReaderToken = "testing-reader"
)

// UnitySDK starts a snippet for oracle.Python, whose args begin with a Unity's URL and a token.
// It imports Unity Catalog's own client as uc, and defines call(api, method, request).
const UnitySDK = `
import asyncio, unitycatalog.client as uc
url, token = args[:2]
def call(api, method, request):
    async def run():
        async with uc.ApiClient(uc.Configuration(host=url + "/api/2.1/unity-catalog"), header_name="Authorization", header_value="Bearer " + token) as client:
            return await getattr(api(client), method)(request)
    return asyncio.run(run())
`

// Unity stands in for Unity Catalog's open-source server. It is our own, but the models
// of the project's SDK read each request and write each result. It starts with the one empty schema unity.default.
type Unity struct {
	*process
	// URL is http://127.0.0.1:PORT.
	URL  string
	mint *httptest.Server
}

// StartUnity starts a catalog for tables on the local disk.
func StartUnity(ctx context.Context) (*Unity, error) { return StartUnityOn(ctx, nil) }

// StartUnityOn starts a catalog that also hands out MinIO's keys for s3:// tables, each good for one table's folder.
func StartUnityOn(ctx context.Context, m *MinIO) (*Unity, error) {
	if found, _ := filepath.Glob(tools.Path(".tools", "python", "lib", "*", "site-packages", "unitycatalog")); len(found) == 0 {
		return nil, missingError{errors.New("the SDK of Unity Catalog is not under .tools (see `make help`)")}
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(address)
	u := &Unity{URL: "http://" + address}
	args := []string{"-c", unitySource, port, UnityToken, UnityReaderToken}
	if m != nil {
		u.mint = httptest.NewServer(mintFor(m))
		args = append(args, u.mint.URL)
	}
	if u.process, err = launch(ctx, "python", args, nil, u.URL); err != nil {
		u.stopMint()
		return nil, err
	}
	return u, nil
}

func mintFor(m *MinIO) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		loan, err := m.Lend(r.Context(), r.FormValue("url"), r.FormValue("write") == "True")
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintf(w, `{"aws_temp_credentials":{"access_key_id":%q,"secret_access_key":%q,"session_token":%q},"expiration_time":%d}`,
			loan.AccessKey, loan.SecretKey, loan.SessionToken, loan.Expires.UnixMilli())
	}
}

// Catalog is the catalog as a user would give it to Silt.
func (u *Unity) Catalog() string { return "unity+" + u.URL }

// Stop ends the catalog.
func (u *Unity) Stop() {
	u.process.Stop()
	u.stopMint()
}

func (u *Unity) stopMint() {
	if u.mint != nil {
		u.mint.Close()
	}
}
