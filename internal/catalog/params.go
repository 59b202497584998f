package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/refusal"
)

// CheckParams refuses a parameter that is not one of those known, or is given twice.
func (a Address) CheckParams(known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(a.Params)) {
		if strings.Trim(a.Params.Get(name), "=") == "" && !slices.Contains(known, name) { // It may be a token that was pasted there.
			return refusal.Errorf("--catalog has a parameter with no value: this catalog takes %s", strings.Join(known, ", "))
		} else if !slices.Contains(known, name) {
			return refusal.Errorf("--catalog has the unknown parameter %q: this catalog takes %s", name, strings.Join(known, ", "))
		} else if len(a.Params[name]) > 1 {
			return refusal.Errorf("--catalog has the parameter %q twice: give it once", name)
		}
	}
	return nil
}

// DelegationParam is the parameter that says whether to ask the catalog for the credentials of a table's files.
const DelegationParam = "access-delegation"

// Delegates reports whether to ask.
func (a Address) Delegates() (bool, error) {
	switch a.Params.Get(DelegationParam) {
	case "", "vended-credentials":
		return true, nil
	case "none":
		return false, nil
	}
	return false, refusal.Errorf("--catalog's parameter %s must be vended-credentials or none", DelegationParam)
}

// OwnCredentials is the advice when a catalog hands out no credentials.
const OwnCredentials = "To reach the table's files with the environment's credentials, add " + DelegationParam + "=none to --catalog"
