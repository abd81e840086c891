//go:build !linux

package audit

import "os/exec"

func dieWithParent(*exec.Cmd) {}
