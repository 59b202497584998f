package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/silt/silt/storage"
)

const (
	// Seven attempts ride out about five seconds. A longer outage is the caller's to wait for.
	attempts     = 7
	firstBackoff = 100 * time.Millisecond
	// stallTimeout bounds the first attempt at a request, and each wait for a part of a download. A request that
	// runs out of time is tried once more, and given longer, in case the server is slow and not hung.
	stallTimeout, secondTimeout = 20 * time.Second, 100 * time.Second
	// slowestUpload, in bytes a second, adds to the time of a request that sends data.
	slowestUpload = 80 << 10
)

// Refusal is a server's answer that a request failed.
type Refusal struct {
	Status        int
	Code, Message string
	// Means is fs.ErrNotExist, fs.ErrExist, storage.ErrChanged, storage.ErrLocked or ErrAgain if the driver knows that it is so.
	Means error
	// Advice says what the user can do about it, if the driver knows.
	Advice string
}

// ErrAgain is the meaning of a refusal that is worth another attempt despite its status.
var ErrAgain = errors.New("try again")

func (r *Refusal) Error() string {
	message, _, _ := strings.Cut(r.Message, "\n")
	if message == "" {
		message = http.StatusText(r.Status)
	}
	text := fmt.Sprintf("%s (%s)", strings.TrimSuffix(strings.TrimSpace(message), "."), strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Code)))
	if r.Advice != "" {
		text += ": " + r.Advice
	}
	return text
}

// The advice for an object that is storage.ErrLocked.
const (
	Archived = "it is archived. Restore it, and then replay the failed files"
	OwnKey   = "it is encrypted with a key that its writer supplied, which Silt can't send. Write it again under a key that the store holds"
)

func (r *Refusal) Unwrap() error {
	if r.Means == nil && (r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden) {
		return fs.ErrPermission
	}
	return r.Means
}

// NoCredentials reports a failure to get credentials. It hides its cause, which
// may be a missing file, from anybody who asks whether an object is missing.
func NoCredentials(cause error) error {
	return fmt.Errorf("%w: no usable credentials: %s", fs.ErrPermission, cause.Error())
}

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that another attempt can't mend.
func Final(err error) error { return finalError{err} }

func passing(err error) bool {
	if _, ok := errors.AsType[finalError](err); ok {
		return false
	}
	if r, ok := errors.AsType[*Refusal](err); ok {
		return errors.Is(r, ErrAgain) || r.Status == http.StatusRequestTimeout || r.Status == http.StatusTooManyRequests ||
			r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, storage.ErrChanged)
}

func retry(ctx context.Context, attempt func(context.Context) error) error {
	return retrySending(ctx, 0, attempt)
}

func retrySending(ctx context.Context, bytes int, attempt func(context.Context) error) error {
	var failed failures
	for {
		limit := stallTimeout + time.Duration(bytes/slowestUpload)*time.Second
		if failed.timeouts > 0 {
			limit = max(limit, secondTimeout)
		}
		attemptCtx, cancel := context.WithTimeout(ctx, limit)
		err := attempt(attemptCtx)
		switch {
		case err == nil || attemptCtx.Err() == nil:
		case passing(err):
			err = errStalled
		case errors.Is(err, context.Canceled): // GCS's upload is one stream, which a part that runs out of time cancels.
			err = Final(fmt.Errorf("%w: %w", storage.ErrNoAnswer, errStalled))
		}
		cancel()
		if err == nil {
			return nil
		}
		if err = failed.backOff(ctx, err); err != nil {
			return err
		}
	}
}

var errStalled = errors.New("the server did not reply in time")

// failures counts the failed attempts at one request.
type failures struct{ all, timeouts int }

// backOff waits before the next attempt, or returns the error to give up with.
func (f *failures) backOff(ctx context.Context, err error) error {
	if f.all++; errors.Is(err, errStalled) {
		f.timeouts++
	}
	_, answered := errors.AsType[*Refusal](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !passing(err):
		return WithoutURL(err)
	// The cause goes as text: a cut connection's io.ErrUnexpectedEOF must not read as a cut file.
	case f.all >= attempts && answered:
		return fmt.Errorf("gave up after %d attempts: %s", f.all, err.Error())
	case f.all >= attempts || f.timeouts == 2:
		return fmt.Errorf("%w after %d attempts: %s", storage.ErrNoAnswer, f.all, WithoutURL(err).Error())
	}
	wait := firstBackoff << (f.all - 1)
	select {
	case <-time.After(wait/2 + rand.N(wait/2)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// WithoutURL strips a network error of its request's URL, which may hold a signature.
func WithoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
