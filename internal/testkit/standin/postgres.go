package standin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/silt/silt/internal/testkit/tools"
)

// PostgresUser needs no password, and has a database of the same name.
const PostgresUser = "postgres"

// nobody is who the server runs as under root, which it refuses to be.
const nobody = 65534

// Postgres is a PostgreSQL server with logical decoding.
type Postgres struct {
	process
	// Port is on 127.0.0.1.
	Port string
	// home has bin, lib and share.
	home string
}

// StartPostgres starts an empty database.
func StartPostgres(ctx context.Context) (_ *Postgres, err error) {
	p := &Postgres{process: process{exited: make(chan struct{})}}
	if p.home, err = filepath.EvalSymlinks(tools.Path(".tools", "postgres")); err != nil {
		return nil, missingError{errors.New("PostgreSQL is not under .tools (see `make help`)")}
	}
	if p.dir, err = os.MkdirTemp("", "silt-postgres"); err != nil {
		return nil, err
	}
	if err := p.create(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(50 * time.Millisecond) {
		if _, err = p.SQL(ctx, "SELECT 1"); err == nil {
			return p, nil
		}
		select {
		case <-p.exited:
		default:
			if time.Now().Before(deadline) {
				continue
			}
		}
		p.Stop()
		return nil, fmt.Errorf("starting PostgreSQL: %w\n%s", err, &p.log)
	}
}

func (p *Postgres) create(ctx context.Context) error {
	if os.Geteuid() == 0 {
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			return err
		}
	}
	initdb := p.command(ctx, "initdb", "--pgdata=data", "--username="+PostgresUser, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return err
	}
	_, p.Port, _ = net.SplitHostPort(address)
	p.cmd = p.command(context.WithoutCancel(ctx), "postgres", "-D", "data", "--listen_addresses=127.0.0.1", "--port="+p.Port,
		"--unix_socket_directories=", "--wal_level=logical", "--max_prepared_transactions=1", "--fsync=off")
	return p.start()
}

func (p *Postgres) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(p.home, "bin", name), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "TZ=GMT"}
	if dieWithParent(cmd); os.Geteuid() == 0 {
		runAs(cmd, nobody)
	}
	return cmd
}

// SQL runs statements, each in a transaction of its own unless they begin one, and returns the rows that they print.
func (p *Postgres) SQL(ctx context.Context, statements string) (string, error) {
	psql := p.command(ctx, "psql", "--host=127.0.0.1", "--port="+p.Port, "--username="+PostgresUser,
		"--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")
	psql.Stdin = strings.NewReader(statements)
	out, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w\n%s", err, out)
	}
	return string(out), nil
}

// Stop lets the server end its children and free its shared memory, which a kill would not.
func (p *Postgres) Stop() {
	if p.cmd.Process.Signal(syscall.SIGQUIT) == nil {
		<-p.exited
	}
	p.process.Stop()
}
