// Mutate takes each rule of the commit protocol out of a copy of the code, and runs the simulation
// without it. A rule that no seed misses is either not needed or not tested. From the repository's root:
//
//	go run ./internal/testkit/simulation/mutate [-seeds 1-3000] [RULE...]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	seeds := flag.String("seeds", "1-3000", "the seeds to try, until one fails")
	flag.Parse()
	missed := false
	for _, m := range mutations {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), m.rule) {
			continue
		}
		edited, err := m.apply()
		if err != nil {
			log.Fatalf("%s: %v", m.rule, err)
		}
		failure, err := simulate(edited, m.tests(), *seeds)
		if err != nil {
			log.Fatalf("%s: %v", m.rule, err)
		}
		if failure == "" {
			failure, missed = "NOTHING FAILED", true
		}
		fmt.Printf("%-8s %s\n         %s\n", m.rule, m.effect, failure)
	}
	if missed {
		os.Exit(1)
	}
}

// apply returns the edited files' content by path.
func (m mutation) apply() (map[string]string, error) {
	edited := map[string]string{}
	for _, e := range m.edits {
		path := filepath.Join("internal", e.file)
		if edited[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			edited[path] = string(source)
		}
		if n := strings.Count(edited[path], e.old); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times, not once: bring mutations.go up to date", path, e.old, n)
		}
		edited[path] = strings.Replace(edited[path], e.old, e.new, 1)
	}
	return edited, nil
}

// tests picks those that can meet the edits.
func (m mutation) tests() string {
	switch {
	case m.rule == "many-turns": // It concerns only progress, so no seed would miss it.
		return "TestManyTablesWorkersDoNotRace"
	case strings.HasPrefix(m.rule, "iceberg-"):
		return "TestEveryCallOfIceberg|TestIcebergSeeds"
	case strings.HasPrefix(m.rule, "many-"):
		return "TestManyTables"
	case strings.HasPrefix(m.rule, "13"), strings.HasPrefix(m.rule, "keyed-"):
		return "TestKeyedWithDeletionVectors"
	}
	return "TestEveryCall(Can|OfAReader)|TestSeeds"
}

var failurePattern = regexp.MustCompile(`broken in .*`)

// simulate returns what the first failing run found, if any fails.
func simulate(edited map[string]string, tests, seeds string) (string, error) {
	if err := os.Setenv("SILT_SIM_SEEDS", seeds); err != nil {
		return "", err
	}
	out, err := goWith(edited, "test", "-vet=off", "-count=1", "-failfast", "-timeout=0", "-run="+tests, "./internal/testkit/simulation")
	if failure := failurePattern.Find(out); failure != nil || err == nil {
		return string(failure), nil
	}
	return "", fmt.Errorf("%w\n%s", err, out)
}

// goWith runs a go command that sees the edited files in place of the real ones.
func goWith(edited map[string]string, command string, args ...string) (output []byte, err error) {
	dir, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, content := range edited {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		err = errors.Join(err, os.WriteFile(overlay.Replace[path], []byte(content), 0o600))
	}
	index, jsonErr := json.Marshal(overlay)
	indexPath := filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, jsonErr, os.WriteFile(indexPath, index, 0o600)); err != nil {
		return nil, err
	}
	return exec.CommandContext(context.Background(), "go", append([]string{command, "-overlay", indexPath}, args...)...).CombinedOutput()
}
