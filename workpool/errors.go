package workpool

import (
	"errors"
	"fmt"

	"github.com/basin/basin/workpool/internal/sched"
)

var (
	// ErrFull means that a task was refused for lack of room.
	ErrFull = sched.ErrFull
	// ErrClosed means that a task was refused or dropped, or its context
	// cancelled, because the pool was closed.
	ErrClosed = sched.ErrClosed
	// ErrDropped matches every reason for which an accepted task did not run.
	ErrDropped = sched.ErrDropped
	// ErrStale means that a task was dropped after it had waited for
	// [Config.MaxQueueDelay]. It matches [ErrDropped].
	ErrStale = sched.ErrStale
	// ErrDisplaced means that [DropOldest] dropped a task to make room for a
	// newer one. It matches [ErrDropped].
	ErrDisplaced = sched.ErrDisplaced
)

var (
	errNilFunc    = errors.New("workpool: nil func")
	errNilContext = errors.New("workpool: nil context")
	errGoexit     = errors.New("runtime.Goexit was called")
)

// A PanicError describes a task that panicked or called [runtime.Goexit].
type PanicError struct {
	Value any    // the argument of panic; after Goexit, an error that says so
	Stack []byte // of the task, where it stopped
}

// Error describes the panic, without its stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("workpool: task panicked: %v", e.Value)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
