//go:build !linux

package standin

import "os/exec"

func dieWithParent(*exec.Cmd) {}

func runAs(*exec.Cmd, uint32) {}
