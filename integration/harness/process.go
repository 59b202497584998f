// Package harness runs Silt's real binaries for the integration tests.
package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/silt/silt/internal/testkit/tools"
)

// patience bounds every wait. It is long because it only has to tell slow from stuck.
const patience = 3 * time.Minute

// Env returns an environment with nothing of the developer's in it: no SILT_*
// option, no proxy, no real credentials, and no reason to ask a metadata server.
func Env(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "HOME=" + home, "TZ=UTC",
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing-secret", "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Binary returns the path of silt, notifier or worker, built from the working tree.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path, err := tools.Build(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command is one run of silt, notifier or worker.
type Command struct {
	Name string
	Args []string
	// Env is added to the clean environment, and wins over it.
	Env []string
	Dir string
}

// Silt returns the command `silt args...`.
func Silt(args ...string) Command { return Command{Name: "silt", Args: args} }

// Notifier returns the command `notifier args...`.
func Notifier(args ...string) Command { return Command{Name: "notifier", Args: args} }

// Worker returns the command `worker args...`.
func Worker(args ...string) Command { return Command{Name: "worker", Args: args} }

// With returns the command with more NAME=value variables.
func (c Command) With(env ...string) Command {
	c.Env = append(c.Env[:len(c.Env):len(c.Env)], env...)
	return c
}

// Run runs the command to its end, whatever its exit code.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	return c.Start(t).Wait(t)
}

// OK runs the command to its end, and fails the test unless it exits with 0.
func (c Command) OK(t testing.TB) Result {
	t.Helper()
	return c.Run(t).Expect(t, 0)
}

// Start starts the command. It is killed when the test ends, and its log is shown if the test failed.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	p := &Process{line: c.Name + " " + strings.Join(c.Args, " "), done: make(chan struct{})}
	p.cmd = exec.CommandContext(t.Context(), Binary(t, c.Name), c.Args...)
	p.cmd.Env = append(Env(t.TempDir()), c.Env...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = c.Dir, &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code.
		close(p.done)
	}()
	t.Cleanup(func() {
		<-p.done
		if t.Failed() {
			t.Logf("%s (%v)\n%s", p.line, p.cmd.ProcessState, p.Stderr())
		}
	})
	return p
}

// Process is a command that has been started.
type Process struct {
	line           string
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("%s: still running after %v", p.line, patience)
	}
	return Result{line: p.line, Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Stderr()}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		t.Fatal(err)
	}
}

// Stop sends a signal, such as syscall.SIGTERM or os.Kill, and waits for the process to end.
func (p *Process) Stop(t testing.TB, signal os.Signal) Result {
	t.Helper()
	p.Signal(t, signal)
	return p.Wait(t)
}

// Result is how a process ended. Code is -1 if a signal killed it.
type Result struct {
	line           string
	Code           int
	Stdout, Stderr string
}

// Expect fails the test unless the process exited with the code.
func (r Result) Expect(t testing.TB, code int) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("%s: exit code %d, want %d\n%s", r.line, r.Code, code, r.Stdout)
	}
	return r
}

// JSON decodes the output of a command that was given --json.
func (r Result) JSON(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		t.Fatalf("%s: %v in\n%s", r.line, err, r.Stdout)
	}
}

// Summary holds the promised keys of `silt load --json`.
type Summary struct {
	Files         int64    `json:"files"`
	Rows          int64    `json:"rows"`
	RescuedRows   int64    `json:"rescued_rows"`
	CorruptRows   int64    `json:"corrupt_rows"`
	FailedFiles   int64    `json:"failed_files"`
	NewColumns    []string `json:"new_columns"`
	TableVersion  int64    `json:"table_version"`
	SchemaVersion int64    `json:"schema_version"`
}

// Load runs `silt load args... --json`, which must succeed.
func Load(t testing.TB, args ...string) Summary {
	t.Helper()
	var summary Summary
	Silt(append([]string{"load", "--json"}, args...)...).OK(t).JSON(t, &summary)
	return summary
}

// Eventually waits until done reports true, and otherwise fails the test, naming what it waited for.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}
