package oracle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"

	"github.com/silt/silt/internal/testkit/tools"
)

// interpreter keeps one Python process, and starts another if that ends.
type interpreter struct {
	// mu is held while a request is sent.
	mu      sync.Mutex
	process *process
	lastID  int
}

var shared interpreter

// process is a Python process, which ends when this one closes its input by exiting.
type process struct {
	requests io.WriteCloser
	// waiting has a chan reply for the ID of each request under way.
	waiting sync.Map
	// failure is set before ended is closed.
	ended   chan struct{}
	failure error
}

func (i *interpreter) call(r request) (reply, error) {
	answer := make(chan reply, 1)
	p, err := i.send(r, answer)
	if err != nil {
		return reply{}, err
	}
	select {
	case got := <-answer:
		return got, nil
	case <-p.ended:
		return reply{}, p.failure
	}
}

func (i *interpreter) send(r request, answer chan reply) (*process, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.lastID++
	r.ID = i.lastID
	line, err := json.Marshal(r)
	if err == nil && (i.process == nil || i.process.hasEnded()) {
		i.process, err = startPython()
	}
	if err != nil {
		return nil, err
	}
	i.process.waiting.Store(r.ID, answer)
	_, _ = i.process.requests.Write(append(line, '\n')) // It fails only if the process ends, and failure then says why.
	return i.process, nil
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func startPython() (*process, error) {
	python, err := tools.Find("python3")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotInstalled, err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), python, "-I", "-c", sparkSource+"\n"+icebergSource+"\n"+serverSource, tools.Path())
	cmd.Env, cmd.Stderr = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "TZ=UTC"), &stderr
	p := &process{ended: make(chan struct{})}
	if p.requests, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		err := errors.Join(p.handOut(stdout), p.requests.Close(), cmd.Wait())
		p.failure = fmt.Errorf("the Python process ended: %w\n%s", err, &stderr)
		close(p.ended)
	}()
	return p, nil
}

// handOut gives each reply to its caller, until there are no more.
func (p *process) handOut(replies io.Reader) error {
	for decoder := json.NewDecoder(replies); ; {
		var got reply
		if err := decoder.Decode(&got); err != nil {
			return err
		}
		answer, _ := p.waiting.LoadAndDelete(got.ID)
		answer.(chan reply) <- got
	}
}
