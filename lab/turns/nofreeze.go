//go:build !unix

package turns

import "os"

const canFreeze = false

func freeze(*os.Process) {}
func thaw(*os.Process)   {}
func kill(p *os.Process) { _ = p.Kill() }
