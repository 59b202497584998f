package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/silt/silt/internal/stores"
)

// Borrow returns a lender's credentials for one request. Its error is final, since the catalog has had its own attempts.
func Borrow(ctx context.Context, lender *stores.Lender) (stores.Loan, error) {
	loan, err := lender.Borrow(ctx)
	if err != nil && ctx.Err() == nil {
		err = Final(fmt.Errorf("get credentials from the catalog: %w", err))
	}
	return loan, err
}

// LentClient returns a client that puts a lender's credentials on a copy of each request as it leaves, so
// that no SDK has them to print. It follows no redirect, which would take them elsewhere.
func LentClient(lender *stores.Lender, next http.RoundTripper, put func(*http.Request, stores.Loan)) *http.Client {
	return &http.Client{
		Transport:     lent{lender, next, put},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type lent struct {
	lender *stores.Lender
	next   http.RoundTripper
	put    func(*http.Request, stores.Loan)
}

func (l lent) RoundTrip(r *http.Request) (*http.Response, error) {
	loan, err := Borrow(r.Context(), l.lender)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	sent := r.Clone(r.Context())
	l.put(sent, loan)
	response, err := l.next.RoundTrip(sent)
	if err == nil {
		response.Request = r
	}
	return response, err
}

// doubtLoan says whose credentials the store denied, and has them renewed in case they were revoked or their grants have changed.
func (s *store) doubtLoan(err error) {
	if s.lender == nil {
		return
	}
	if r, refused := errors.AsType[*Refusal](err); refused && errors.Is(r, fs.ErrPermission) {
		r.Advice = "the credentials are those that the catalog handed out, so check what it grants you on the table"
		s.lender.Doubt()
	}
}
