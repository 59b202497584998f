package stores_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

func TestLoanIsRenewedEarlyAndServesWhileTheCatalogHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		var down atomic.Bool
		errDown := errors.New("down")
		lender := stores.NewLender(func(context.Context) (stores.Loan, error) {
			if asked.Add(1); down.Load() {
				time.Sleep(10 * time.Second)
				return stores.Loan{}, errDown
			}
			return stores.Loan{Token: "t", Expires: time.Now().Add(time.Hour)}, nil
		})
		var loan stores.Loan
		var err error
		for range 3 * 3600 {
			if loan, err = lender.Borrow(t.Context()); err != nil || time.Until(loan.Expires) < 4*time.Minute {
				t.Fatalf("a loan with %v left, %v", time.Until(loan.Expires), err)
			}
			time.Sleep(time.Second)
		}
		if asked.Load() != 4 {
			t.Errorf("asked %d times in three hours", asked.Load())
		}
		for down.Store(true); time.Until(loan.Expires) > 10*time.Second; time.Sleep(time.Second) {
			start := time.Now()
			if _, err := lender.Borrow(t.Context()); err != nil || time.Since(start) > 0 && loan.Expires.Sub(start) > 30*time.Second {
				t.Fatalf("with %v left: waited %v, %v", loan.Expires.Sub(start), time.Since(start), err)
			}
		}
		time.Sleep(time.Until(loan.Expires))
		if _, err := lender.Borrow(t.Context()); !errors.Is(err, errDown) || asked.Load() > 15 {
			t.Errorf("at the end: %v, after asking %d times", err, asked.Load())
		}
		down.Store(false)
		if loan, err := lender.Borrow(t.Context()); err != nil || time.Until(loan.Expires) != time.Hour {
			t.Errorf("after the outage: %v", err)
		}
	})
}

func TestBorrowersShareOneRenewalThatNoneOfThemCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		lender := stores.NewLender(func(ctx context.Context) (stores.Loan, error) {
			time.Sleep(time.Second)
			return stores.Loan{Token: fmt.Sprint(asked.Add(1))}, ctx.Err()
		})
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := lender.Borrow(hasty); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("past its deadline: %v", err)
		}
		expect := func(token string) {
			if loan, err := lender.Borrow(t.Context()); err != nil || loan.Token != token {
				t.Errorf("got %q, want %q: %v", loan.Token, token, err)
			}
		}
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() { expect("1") })
		}
		all.Wait()
		lender.Reject("1")
		expect("2")
		lender.Reject("1")
		expect("2")

		lender.Doubt()
		time.Sleep(2 * time.Second)
		expect("2")
		time.Sleep(6 * time.Minute) // A loan with no known end is renewed too.
		expect("3")
		time.Sleep(2 * time.Second)
		expect("4")
	})
}

func TestADroppedTableDoesNotReadAsAMissingObject(t *testing.T) {
	lender := stores.NewLender(func(context.Context) (stores.Loan, error) { return stores.Loan{}, fs.ErrNotExist })
	if _, err := lender.Borrow(t.Context()); errors.Is(err, fs.ErrNotExist) || !refusal.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestALoanIsNeverPrinted(t *testing.T) {
	loan := stores.Loan{AccessKey: "hush", SecretKey: "hush", SessionToken: "hush", SAS: "hush", Token: "hush"}
	l := stores.Location{Scheme: stores.S3, Bucket: "b", Lender: stores.NewLender(nil)}
	l.Lender.Hold(loan)
	for _, value := range []any{loan, &loan, l, l.Lender, struct{ l stores.Location }{l}} {
		encoded, _ := json.Marshal(value)
		if text := fmt.Sprintf("%v %+[1]v %#[1]v %[1]s %s", value, encoded); strings.Contains(text, "hush") {
			t.Error(text)
		}
	}
}
