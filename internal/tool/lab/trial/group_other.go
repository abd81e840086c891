//go:build !unix && !windows

package trial

import "os/exec"

func isolate(*exec.Cmd) {}

func killGroup(int) {}
