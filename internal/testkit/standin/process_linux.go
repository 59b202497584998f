package standin

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that times out from leaving a server behind.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// runAs is called after dieWithParent.
func runAs(cmd *exec.Cmd, user uint32) {
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user}
}

// Freeze makes the program hang, with its connections open, until thaw is called.
func (p *process) Freeze() (thaw func() error, err error) {
	return func() error { return p.cmd.Process.Signal(syscall.SIGCONT) }, p.cmd.Process.Signal(syscall.SIGSTOP)
}
