package call

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/silt/silt/internal/catalog"
)

// Shared has one T for all of a process's tables that reach the same catalog in the same way, so that they share its settings and tokens.
type Shared[T any] struct {
	mu   sync.Mutex
	made map[[sha256.Size]byte]T
}

// Get returns the T of a Config's catalog, and makes it if this is the first table. An error is not kept.
func (s *Shared[T]) Get(c catalog.Config, build func() (T, error)) (T, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.Address.Endpoint, c.Address.Params.Encode(), c.Token, c.Credential))
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, ok := s.made[key]; ok {
		return t, nil
	}
	t, err := build()
	if err != nil {
		return t, err
	}
	if s.made == nil {
		s.made = map[[sha256.Size]byte]T{}
	}
	s.made[key] = t
	return t, nil
}
