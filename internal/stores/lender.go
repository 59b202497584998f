package stores

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/silt/silt/internal/refusal"
)

// Loan is short-lived credentials: S3 keys, an Azure shared access signature (as a URL's query), or a bearer token such as GCS takes.
type Loan struct {
	AccessKey, SecretKey, SessionToken string `json:"-"`
	SAS, Token                         string `json:"-"`
	// Expires is zero if whoever handed them out did not say.
	Expires time.Time
}

// Format keeps the secrets out of anything that is printed.
func (Loan) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[credentials]") }

// Opens reports whether the loan has the credentials that a kind of store takes.
func (l Loan) Opens(s Scheme) bool {
	return s == S3 && l.AccessKey != "" && l.SecretKey != "" || s == Azure && l.SAS != "" || s == GCS && l.Token != ""
}

const (
	// renewEarly is how long before its end a loan is renewed. One with no known end is renewed that often: AWS lends for no less than 15 minutes.
	renewEarly = 5 * time.Minute
	// lastCall is the end of a loan in which a request waits for the renewal, lest it arrive too late.
	lastCall = 30 * time.Second
	// renewalGap is the least time between two renewals that requests can do without.
	renewalGap = time.Second
)

// Lender keeps a Loan fresh. It renews only when it is used, and in the background for as long as the old loan is good,
// so a catalog that is slow or down delays nothing until that loan ends. It is safe for concurrent use.
type Lender struct {
	fetch func(context.Context) (Loan, error)

	mu sync.Mutex
	// held is a func because fmt prints the fields of structs. It is nil while there is no loan.
	held                   func() Loan
	asked, renewAt, waitAt time.Time
	renewal                *renewal
}

// renewal is one call of fetch, whose result all that wait for it share.
type renewal struct {
	done chan struct{}
	loan func() Loan
	err  error
}

// NewLender returns a Lender that calls fetch for each loan. Nothing cancels fetch, so it must limit its own time.
func NewLender(fetch func(context.Context) (Loan, error)) *Lender { return &Lender{fetch: fetch} }

// Hold gives the lender a loan that was fetched for it.
func (l *Lender) Hold(loan Loan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hold(loan)
}

func (l *Lender) hold(loan Loan) {
	l.held, l.waitAt = func() Loan { return loan }, time.Time{}
	if !loan.Expires.IsZero() {
		l.waitAt = loan.Expires.Add(-min(lastCall, time.Until(loan.Expires)/4))
	}
	l.schedule()
}

// schedule sets the next renewal. The last minutes are halved, so that a catalog that fails, or lends the same again, is asked only a few times.
func (l *Lender) schedule() {
	wait := renewEarly
	if end := l.held().Expires; !end.IsZero() {
		left := time.Until(end)
		wait = max(left-renewEarly, left/2, renewalGap)
	}
	l.asked = time.Now()
	l.renewAt = l.asked.Add(wait)
}

func passed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// Borrow returns credentials for a request that is about to be sent.
func (l *Lender) Borrow(ctx context.Context) (Loan, error) {
	l.mu.Lock()
	held, urgent := l.held, l.held == nil || passed(l.waitAt)
	if l.renewal == nil && (held == nil || passed(l.renewAt) || passed(held().Expires)) {
		l.renewal = &renewal{done: make(chan struct{})}
		go l.renew(context.WithoutCancel(ctx), l.renewal)
	}
	r := l.renewal
	l.mu.Unlock()
	if r == nil || !urgent {
		return held(), nil
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		return Loan{}, ctx.Err()
	}
	switch {
	case r.err == nil:
		return r.loan(), nil
	case held != nil && !passed(held().Expires):
		return held(), nil
	}
	return Loan{}, r.err
}

func (l *Lender) renew(ctx context.Context, r *renewal) {
	defer close(r.done)
	loan, err := l.fetch(ctx)
	// The error ends a request for an object, and a table that is missing must not read as a missing object.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		err = refusal.Errorf("%s", err.Error())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.hold(loan)
	} else if l.held != nil {
		l.schedule()
		if !passed(l.held().Expires) {
			slog.WarnContext(ctx, "credentials were not renewed, so the old ones are used for as long as they last", "error", err)
		}
	}
	r.loan, r.err, l.renewal = l.held, err, nil
}

// Doubt brings the renewal forward, after a denial that may be for the loan's age or may be for what was asked.
func (l *Lender) Doubt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if soon := l.asked.Add(renewalGap); soon.Before(l.renewAt) {
		l.renewAt = soon
	}
}

// Reject gives up the loan of a token that is known to be no good, unless it has been replaced already.
func (l *Lender) Reject(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held != nil && l.held().Token == token {
		l.held = nil
	}
}
