package clouds_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// refusal is a cloud's error reply, as its documentation gives it.
type refusal struct {
	status        int
	code, message string
}

func (f refusal) send(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("X-Ms-Error-Code", f.code)
	w.WriteHeader(f.status)
	if strings.Contains(r.URL.Path, "/storage/v1/") {
		_, _ = fmt.Fprintf(w, `{"error":{"code":%d,"message":%q,"errors":[{"reason":%q}]}}`, f.status, f.message, f.code)
	} else {
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", f.code, f.message)
	}
}

func TestFileThatTheStoreWillNotServeFailsAloneAndIsReplayed(t *testing.T) {
	t.Parallel()
	const ownKey = "The object was stored using a form of Server Side Encryption. The correct parameters must be provided to retrieve the object."
	for _, c := range []struct {
		site    string
		refusal refusal
		reason  string
	}{
		{"aws", refusal{403, "InvalidObjectState", "The operation is not valid for the object's storage class"}, "archived"},
		{"aws", refusal{400, "InvalidRequest", ownKey}, "encrypted"},
		{"aws", refusal{403, "AccessDenied", "Access Denied"}, "denied"},
		{"gcp", refusal{400, "resourceIsEncryptedWithCustomerEncryptionKey", ""}, "encrypted"},
		{"gcp", refusal{403, "forbidden", ""}, "denied"},
		{"azure", refusal{409, "BlobArchived", ""}, "archived"},
		{"azure", refusal{409, "BlobUsesCustomerSpecifiedEncryption", ""}, "encrypted"},
	} {
		t.Run(c.site+" "+c.reason, func(t *testing.T) {
			t.Parallel()
			s := sites[c.site](t)
			s.upload("a-first.json") // It is also the first of the sample.
			s.upload("b.json")
			var mended atomic.Bool
			refusing := *s
			refusing.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if reads("a-first.json")(r) && !mended.Load() {
					c.refusal.send(w, r, server)
				} else {
					server.ServeHTTP(w, r)
				}
			})
			silt := func(command string, flags ...string) harness.Command {
				return harness.Silt(append([]string{command, s.table.At(tableFolder)}, flags...)...).With(s.env...)
			}
			code := 4
			if c.reason == "denied" { // The next run tries it again, as after an outage.
				code = 1
			}
			refusing.command("load").Run(t).Expect(t, code)
			if failed := silt("files", "--state=failed", "--json").OK(t).Stdout; !strings.Contains(failed, c.reason) || s.totals().Loaded != 1 {
				t.Errorf("the ledger has %+v, and the failed files are %s", s.totals(), failed)
			}
			mended.Store(true)
			silt("replay", "--failed").OK(t)
			s.verify()
		})
	}
}

func TestDeniedCredentialsFailNoFile(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	s.upload("earlier.json")
	s.load()
	s.upload("a.json")
	denied := *s
	denied.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".json") {
			refusal{403, "AccessDenied", "Access Denied"}.send(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	if log := denied.command("load").Run(t).Expect(t, 1).Stderr; !strings.Contains(log, "credentials") || s.totals().Failed != 0 {
		t.Errorf("the ledger has %+v after:\n%s", s.totals(), log)
	}
	s.load()
	s.verify()
}

func TestOrganisationPolicyIsNotTakenForAnObjectThatExists(t *testing.T) {
	t.Parallel()
	const message = "Request violates constraint 'constraints/gcp.restrictNonCmekServices'"
	for _, code := range []string{"conditionNotMet", "orgPolicyConstraintFailed"} {
		s := onGCP(t)
		s.upload("a.json")
		s.table = s.table.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) {
				refusal{412, code, message}.send(w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		if err := s.table.Store(t, "").Create(t.Context(), "a", nil); err == nil || errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: %v", code, err)
		}
		if log := s.command("load").Run(t).Expect(t, 1).Stderr; !strings.Contains(log, message) {
			t.Errorf("%s: the load said:\n%s", code, log)
		}
	}
}

func TestRequesterPays(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		server  standin.Buckets
		refusal refusal
		param   string
	}{
		{minio(t), refusal{403, "AccessDenied", "Access Denied"}, "requester_pays=true"},
		{google(t), refusal{400, "required", "Bucket is a requester pays bucket but no user project provided."}, "user_project=PROJECT"},
	} {
		var refused atomic.Int64
		bucket := standin.NewBucket(t, c.server).Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Get("userProject") == "PROJECT" || strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
				server.ServeHTTP(w, r)
				return
			}
			refused.Add(1)
			c.refusal.send(w, r, server)
		})
		paying := mustOpenStore(t, bucket.At("")+"&"+c.param)
		o := put(t, paying, "a", "x")
		for range 2 {
			wantContent(t, paying, "a", storage.Range{Version: o.Version}, "x")
		}
		if wantKeys(t, paying, storage.Query{}, "a"); refused.Load() > 0 {
			t.Errorf("%s: %d requests did not offer to pay", bucket.URL, refused.Load())
		}
		if err := listError(t, bucket.Store(t, "")); !strings.Contains(fmt.Sprint(err), c.param) {
			t.Errorf("%s: %v", bucket.URL, err)
		}
	}
}

func TestCleaningWarnsOfAStoreThatIgnoresTheConditionOnADelete(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		site    *site
		warning string
	}{
		{newSite(t, minio(t), minio(t), nil), "ignores the condition"},
		{onAzure(t), ""},
	} {
		for range 2 {
			log := c.site.command("load", "--clean-source=delete").OK(t).Stderr
			if strings.Contains(log, "condition") != (c.warning != "") || !strings.Contains(log, c.warning) {
				t.Errorf("%s: the load said:\n%s", c.site.source.URL, log)
			}
		}
		wantKeys(t, c.site.files(), storage.Query{})
	}
}
