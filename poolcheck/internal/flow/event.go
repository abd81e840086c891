package flow

import (
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// An Event is something that happens on at least one path through a function.
// It is one of the types in this file.
type Event interface{ event() }

// A Release is the call at which a value goes back.
type Release struct {
	summary.Free                     // in the terms of the callee
	At           ssa.CallInstruction // which may lie in the code made for a method value
	Source       ssa.Instruction     // where the source has it
	Name         string              // of the value, if it is a literal's parameter
}

// A Use is a use of a value, or of its memory, after its release.
type Use struct {
	At      ssa.Instruction
	Release Release
}

// A UseAfterSend is a use of a pooled value's field after the value was sent, with no wait between.
type UseAfterSend struct {
	At, Send ssa.Instruction
	Channel  ssa.Value // nil if a callee sends
}

// A SecondRelease is the release of a value that is already gone.
type SecondRelease struct{ First, Second Release }

// A Route is a way out of a function.
type Route string

// The routes, as messages word them.
const (
	Returned Route = "returned"
	Stored   Route = "stored"
	Sent     Route = "sent"
)

// An Escape is a value, or its memory, that leaves the function although it is released.
type Escape struct {
	At      ssa.Instruction
	Index   int // of the result that is returned, or of the select's case that sends
	Route   Route
	Whole   bool // it is the value itself, and not some of its memory
	Release Release
}

// A Capture is a goroutine that may still have a value when that is released.
type Capture struct {
	Go      *ssa.Go
	Release Release
}

// A LateRead is an HTTP request whose body is released while the transport may still read it.
type LateRead struct {
	Request ssa.Instruction
	Release Release
}

// A Leak is a lease that is neither released nor handed over.
type Leak struct {
	Acquire ssa.Instruction
	Return  *ssa.Return // nil if the leases pile up in a loop
}

// A Remnant is a receiver, a part of one or a captured variable that Func releases and leaves in
// place, with nothing changed that would stop a second call from doing the same.
type Remnant struct {
	Func    *ssa.Function
	Part    access.Path
	Release Release
}

// Unfinished says that Func has too many different paths for all to be walked.
type Unfinished struct{ Func *ssa.Function }

func (Unfinished) event()    {}
func (LateRead) event()      {}
func (Use) event()           {}
func (UseAfterSend) event()  {}
func (SecondRelease) event() {}
func (Escape) event()        {}
func (Capture) event()       {}
func (Leak) event()          {}
func (Remnant) event()       {}

// describe returns r as events show it.
func (w *walker) describe(r *release) Release {
	return Release{r.Free, r.at, w.inSource(r.at), r.value.name}
}
