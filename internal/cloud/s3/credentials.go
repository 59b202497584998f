package s3

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
)

// renewEarly is how long before their end credentials are renewed. The SDK waits for the
// very end, so a request can be signed with credentials that have expired when it arrives.
const renewEarly = 5 * time.Minute

type renewing struct {
	provider aws.CredentialsProvider

	mu               sync.Mutex
	held             aws.Credentials
	fetched, renewAt time.Time
}

// Renewing returns a provider that renews credentials before they expire, and keeps the old ones while that fails.
func Renewing(provider aws.CredentialsProvider) aws.CredentialsProvider {
	if _, renews := provider.(lent); renews || provider == nil || aws.IsCredentialsProvider(provider, aws.AnonymousCredentials{}) {
		return provider
	}
	return &renewing{provider: provider}
}

func (r *renewing) Retrieve(ctx context.Context) (aws.Credentials, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.renewAt) && !r.held.Expired() {
		return r.held, nil
	}
	if cache, ok := r.provider.(*aws.CredentialsCache); ok {
		cache.Invalidate()
	}
	if fresh, err := r.provider.Retrieve(ctx); err == nil {
		r.held, r.fetched = fresh, time.Now()
	} else if !r.held.HasKeys() || r.held.Expired() {
		return fresh, remote.NoCredentials(err)
	}
	left := 24 * time.Hour
	if r.held.CanExpire {
		left = time.Until(r.held.Expires)
	}
	// A provider may hand out the same ones again, so the last minutes are halved, to ask it only a few times.
	r.renewAt = time.Now().Add(max(left-renewEarly, left/2))
	return r.held, nil
}

// lent provides the keys that a catalog hands out.
type lent struct{ lender *stores.Lender }

func (l lent) Retrieve(ctx context.Context) (aws.Credentials, error) {
	loan, err := remote.Borrow(ctx, l.lender)
	return aws.Credentials{AccessKeyID: loan.AccessKey, SecretAccessKey: loan.SecretKey, SessionToken: loan.SessionToken}, err
}

// Expired reports whether AWS refused a request for its credentials' age. If so, a Renewing provider fetches new ones.
func Expired(provider aws.CredentialsProvider, err error) bool {
	api, refused := errors.AsType[smithy.APIError](err)
	if !refused || !slices.Contains([]string{"ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired"}, api.ErrorCode()) {
		return false
	}
	switch r := provider.(type) {
	case lent:
		r.lender.Doubt()
	case *renewing:
		r.mu.Lock()
		defer r.mu.Unlock()
		// Many requests are refused at once, and one renewal serves them all.
		if soon := r.fetched.Add(time.Second); soon.Before(r.renewAt) {
			r.renewAt = soon
		}
	}
	return true
}
