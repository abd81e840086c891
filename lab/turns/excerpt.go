package turns

import (
	"fmt"
	"strings"
)

// excerptSize is how much of each end of an arm's output is kept.
const excerptSize = 8 << 10

// An excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	head, tail []byte
	dropped    int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	n := min(len(p), excerptSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if extra := len(e.tail) - excerptSize; extra > 0 {
		e.tail = e.tail[extra:]
		e.dropped += int64(extra)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	var gap string
	if e.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", e.dropped)
	}
	return strings.TrimSpace(string(e.head) + gap + string(e.tail))
}
