package summary

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

// Cleans reports whether the value is reset at s, wholly or in part.
func (c *Package) Cleans(s Site) bool {
	edits := c.EditsAt(s)
	return s.Clean || slices.ContainsFunc(edits, func(e Edit) bool {
		switch e.Kind {
		case Drains:
			return drainsFully(e.At, s)
		case Lends: // a wrapper's hook, whatever it is called
			return c.onlyPassesOn(s) && !slices.ContainsFunc(edits, func(e Edit) bool { return e.Kind == Grows || e.Kind == Decodes })
		}
		return e.Kind.Resets()
	})
}

// onlyPassesOn reports whether the function of s puts a parameter of its own, or returns what it gets.
func (c *Package) onlyPassesOn(s Site) bool {
	if s.IsPut {
		return slices.ContainsFunc(c.Pooled(s), func(o Origin) bool { _, ok := o.Root.(*ssa.Parameter); return ok })
	}
	return slices.ContainsFunc(code.Within[*ssa.Return](s.Call.Parent()), func(ret *ssa.Return) bool {
		return slices.ContainsFunc(ret.Results, func(v ssa.Value) bool { return c.isValueOf(s, v) })
	})
}

// isValueOf reports whether v may be the value that s gets.
func (c *Package) isValueOf(s Site, v ssa.Value) bool {
	return slices.ContainsFunc(c.Origins(v), func(o Origin) bool { return o.Root == s.Value && o.Path.Address() == "" })
}

// drainsFully reports whether drain has emptied the buffer by the time of s:
// it cannot fail, or s is a Put that waits to see whether it did.
func drainsFully(drain ssa.Instruction, s Site) bool {
	call, ok := drain.(*ssa.Call)
	if !ok {
		return false
	}
	buffers := slices.DeleteFunc(slices.Clone(code.Arguments(&call.Call)), func(v ssa.Value) bool { return !Accumulates(code.Concrete(v)) })
	if len(buffers) > 1 || code.CalleeName(&call.Call) == "io.ReadAll" {
		return true
	}
	_, deferred := s.Call.(*ssa.Defer)
	n := call.Call.Signature().Results().Len()
	return s.IsPut && !deferred && n > 0 && code.IsUsed(code.Result(call, n-1)) &&
		s.Call.Parent() == call.Parent() && s.Call.Block() != call.Block()
}

// Sizes reports whether the function that puts at s looks at the size of its value first.
func (c *Package) Sizes(s Site) bool {
	return s.Sized || slices.ContainsFunc(code.Within[*ssa.Call](code.Outermost(s.Call.Parent())), func(call *ssa.Call) bool {
		args, name := code.Arguments(&call.Call), code.ShortName(&call.Call)
		if len(args) == 0 || !names.Cap(name) && !names.Len(name) {
			return false
		}
		decides := slices.ContainsFunc(code.Users[*ssa.BinOp](call), func(op *ssa.BinOp) bool {
			return !code.IsZero(op.X) && !code.IsZero(op.Y) && op.Block() != s.Call.Block() && op.Parent() == s.Call.Parent()
		})
		return (names.Cap(name) || decides) && slices.ContainsFunc(c.Origins(args[0]), func(o Origin) bool {
			return slices.ContainsFunc(c.Pooled(s), func(p Origin) bool { return p.Root == o.Root })
		})
	})
}
