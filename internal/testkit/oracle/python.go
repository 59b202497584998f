// Package oracle lets tests check Silt's output with readers that are not ours:
// delta-rs, pyarrow, DuckDB, fastavro and Spark. They run in one Python process for
// each test binary, because they are slow to start.
//
// Values come back as JSON has them, with numbers as json.Number. A timestamp is
// "2026-03-04T05:06:07Z" or "2026-03-04T05:06:07.120000Z", a date "2026-03-04", a
// decimal "12.50", binary its hex digits, and a float that is not finite "NaN",
// "Infinity" or "-Infinity". Structs and maps are objects.
package oracle

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"

	"github.com/silt/silt/internal/testkit/tools"
)

var (
	//go:embed server.py
	serverSource string
	//go:embed spark.py
	sparkSource string
)

var errNotInstalled = errors.New("an outside reader is not installed")

// Python runs a snippet as Run does, and ends the test if it fails.
func Python(t tools.T, code string, args, result any) {
	t.Helper()
	err := Run(code, args, result)
	if errors.Is(err, errNotInstalled) {
		tools.Missing(t, err)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run runs a snippet of Python, in which the variable args holds args, and decodes
// what it leaves in the variable result into result, unless that is nil. A snippet
// may call delta(table), duck(), duck_with_delta() and rows(arrow_table), which server.py
// defines. Behind the build tag jvm it may call spark(), which spark.py does.
func Run(code string, args, result any) error {
	reply, err := shared.call(request{Code: code, Args: args})
	switch {
	case err != nil:
		return err
	case reply.Missing != "":
		return fmt.Errorf("%w: Python has no module %s (see `make help`)", errNotInstalled, reply.Missing)
	case reply.Error != "":
		return errors.New(reply.Error)
	case result == nil:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(reply.Result))
	decoder.UseNumber()
	return decoder.Decode(result)
}

type request struct {
	Code string `json:"code"`
	Args any    `json:"args"`
}

type reply struct {
	Result  json.RawMessage `json:"result"`
	Missing string          `json:"missing"`
	Error   string          `json:"error"`
}

// interpreter is a Python process, which ends when this one closes its input by exiting.
type interpreter struct {
	mu       sync.Mutex
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	stderr   bytes.Buffer
}

var shared interpreter

func (p *interpreter) call(r request) (reply, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return reply{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		if err := p.start(); err != nil {
			return reply{}, err
		}
	}
	var answer reply
	if _, err = p.requests.Write(append(line, '\n')); err == nil {
		err = p.replies.Decode(&answer)
	}
	if err != nil {
		err = errors.Join(err, p.requests.Close(), p.cmd.Wait())
		p.cmd = nil
		return reply{}, fmt.Errorf("the Python process ended: %w\n%s", err, &p.stderr)
	}
	return answer, nil
}

func (p *interpreter) start() error {
	python, err := tools.Find("python3")
	if err != nil {
		return fmt.Errorf("%w: %w", errNotInstalled, err)
	}
	cmd := exec.CommandContext(context.Background(), python, "-I", "-c", sparkSource+"\n"+serverSource, tools.Path())
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "TZ=UTC")
	p.stderr.Reset()
	cmd.Stderr = &p.stderr
	if p.requests, err = cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.replies = cmd, json.NewDecoder(stdout)
	return nil
}
