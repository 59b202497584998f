package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/silt/silt/internal/testkit/tools"
)

const startTimeout = 3 * time.Minute

type missingError struct{ error }

// process is an outside program with a folder of its own.
type process struct {
	cmd    *exec.Cmd
	dir    string
	log    bytes.Buffer
	exited chan struct{}
}

// FreeAddress returns a loopback address that nothing listens on just now.
func FreeAddress(ctx context.Context) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// launch starts a program in its folder, and waits until each URL answers with less than a server error.
func launch(ctx context.Context, name string, args, env []string, ready ...string) (*process, error) {
	path, err := tools.Find(name)
	if err != nil {
		return nil, missingError{err}
	}
	export(Env())
	p := &process{cmd: exec.CommandContext(context.WithoutCancel(ctx), path, args...), exited: make(chan struct{})}
	if p.dir, err = os.MkdirTemp("", "silt-"+name); err != nil {
		return nil, err
	}
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "TMPDIR=" + p.dir}, env...)
	dieWithParent(p.cmd)
	if err := p.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, url := range ready {
		if err := p.await(ctx, url); err != nil {
			p.Stop()
			return nil, fmt.Errorf("starting %s: %w\n%s", name, err, &p.log)
		}
	}
	return p, nil
}

func (p *process) start() error {
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = p.dir, &p.log, &p.log
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	return nil
}

func (p *process) await(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
			if response.StatusCode < http.StatusInternalServerError {
				return nil
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-p.exited:
			return errors.New(p.cmd.ProcessState.String())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stop ends the program and deletes its data.
func (p *process) Stop() {
	_ = p.cmd.Process.Kill()
	<-p.exited
	_ = os.RemoveAll(p.dir)
}
