package call

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/silt/silt/internal/refusal"
)

// Error is a server's answer that a request failed.
type Error struct {
	Status int
	// Code is the protocol's name for the error. It is empty if the reply is in no catalog's protocol, as a proxy's is.
	Code string
	// Message is bounded, and has no secrets.
	Message string

	server     string
	request    *http.Request
	retryAfter time.Duration
}

// Answer returns the server's answer in an error of Do. Its Status is 0 if there was none.
func Answer(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprint(e.server, " answered ", e.Status, " ", cmp.Or(e.Code, http.StatusText(e.Status))))
	if e.Message != "" {
		text += ": " + strings.TrimSuffix(e.Message, ".")
	}
	return text
}

// Is makes a denial fs.ErrPermission.
func (e *Error) Is(target error) bool { return target == fs.ErrPermission && e.denied() }

// Glue gives nearly every error the status 400, so its codes count too.
func (e *Error) denied() bool {
	return e.Status == http.StatusForbidden || e.Code == "AccessDeniedException"
}

func (e *Error) unknownCaller() bool {
	const authenticationTimeout = 419 // Iceberg's own
	return e.Status == http.StatusUnauthorized || e.Status == authenticationTimeout || slices.Contains([]string{
		"UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException", "invalid_client", "unauthorized_client", "invalid_grant", "invalid_scope",
	}, e.Code)
}

func (e *Error) passing() bool {
	return e.Status == http.StatusRequestTimeout || e.Status == http.StatusTooManyRequests ||
		e.Status >= http.StatusInternalServerError && e.Status != http.StatusNotImplemented ||
		slices.Contains([]string{"ThrottlingException", "OperationTimeoutException", "InternalServiceException", "ResourceNotReadyException", "FederationSourceRetryableException"}, e.Code)
}

// explain sorts an answer into outages and refusals, and says what to do about the latter.
func (c *Client) explain(e *Error, r Request) error {
	switch {
	// A conflict is with another writer, and so passes too.
	case e.passing() || e.Status == http.StatusConflict || e.Code == "ConcurrentModificationException":
		return e
	case e.unknownCaller():
		return refusal.Errorf("%w. %s", e, c.auth.Advice())
	case e.denied():
		return refusal.Errorf("%w. %s", e, cmp.Or(r.Denied, c.auth.Advice()))
	case e.Status < http.StatusBadRequest:
		return c.Stranger(fmt.Errorf("%w, and Silt follows no redirect", e))
	case e.Code == "" && (e.Status == http.StatusNotFound || e.Status == http.StatusMethodNotAllowed), e.Code == "ENDPOINT_NOT_FOUND":
		return c.Stranger(e)
	}
	return refusal.Of(e)
}

// errorBody has the fields of every protocol's errors.
type errorBody struct {
	// Error is an object for Iceberg and Unity's Delta API, and a string for OAuth.
	Error       json.RawMessage `json:"error"`
	Description string          `json:"error_description"`
	UnityCode   string          `json:"error_code"`
	AWSCode     string          `json:"__type"`
	Message     string          `json:"message"`
}

func readError(server string, response *http.Response, body []byte, secrets []string) *Error {
	var (
		parsed    errorBody
		nested    struct{ Type, Message string }
		oauthCode string
	)
	// Whatever does not fit stays empty.
	if json.Unmarshal(body, &parsed) != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		parsed.Message = string(body)
	}
	_ = json.Unmarshal(parsed.Error, &nested)
	if _ = json.Unmarshal(parsed.Error, &oauthCode); strings.Contains(oauthCode, " ") { // A web framework's "Not Found".
		oauthCode = ""
	}
	awsCode, _, _ := strings.Cut(cmp.Or(parsed.AWSCode, response.Header.Get("X-Amzn-Errortype")), ":")
	awsCode = awsCode[strings.LastIndexByte(awsCode, '#')+1:]
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &Error{
		Status:  response.StatusCode,
		Code:    tidy(cmp.Or(nested.Type, parsed.UnityCode, awsCode, oauthCode), secrets),
		Message: tidy(cmp.Or(nested.Message, parsed.Message, parsed.Description), secrets),
		server:  server, request: response.Request, retryAfter: time.Duration(seconds) * time.Second,
	}
}

// secretShapes finds secrets that are not ours, such as those that the catalog uses for its own storage.
var secretShapes = regexp.MustCompile(`(?i)(\bbearer\s+[\w.~+/=-]{16,})|\beyJ[\w-]+\.[\w.-]+|(\b(?:sig|signature|[\w.-]*(?:token|secret|password|secret-access-key))["']?(?:=|:\s*["']|:))[^\s"'&,]+|(://)[^\s/@]+:[^\s/@]+`)

// tidy makes a server's text fit for an error: one line, of bounded length, with no secrets.
func tidy(text string, secrets []string) string {
	const longest, hidden = 400, "[hidden]"
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, hidden, url.QueryEscape(secret), hidden).Replace(text)
		}
	}
	text = secretShapes.ReplaceAllString(text[:min(len(text), 64*longest)], "${2}${3}"+hidden)
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
