// Package refusal marks the errors that only a person can clear, such as a table with a feature
// that Silt does not write. A process that keeps running waits out any other error, and ends on one of these.
package refusal

import (
	"errors"
	"fmt"
)

// Error is a refusal. An error type of any package can be one.
type Error interface {
	error
	Refusal()
}

type marked struct{ error }

func (marked) Refusal()        {}
func (m marked) Unwrap() error { return m.error }

// Of makes an error a refusal.
func Of(err error) error { return marked{err} }

// Errorf is fmt.Errorf for a refusal.
func Errorf(format string, args ...any) error { return Of(fmt.Errorf(format, args...)) }

// Is reports whether an error is a refusal, or wraps one.
func Is(err error) bool {
	_, is := errors.AsType[Error](err)
	return is
}
