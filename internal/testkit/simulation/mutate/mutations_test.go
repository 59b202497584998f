package main

import (
	"path/filepath"
	"testing"
)

// A mutation that the code has moved away from would leave its rule untested, unnoticed until the next long run.
func TestEveryMutationAppliesAndCompiles(t *testing.T) {
	t.Chdir("../../../..")
	for _, m := range mutations {
		edited, err := m.apply()
		if err != nil {
			t.Errorf("%s: %v", m.rule, err)
			continue
		}
		var packages []string
		for path := range edited {
			packages = append(packages, "./"+filepath.Dir(path))
		}
		if out, err := goWith(edited, "build", packages...); err != nil {
			t.Errorf("%s does not compile: bring mutations.go up to date\n%v\n%s", m.rule, err, out)
		}
	}
}
