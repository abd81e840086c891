package check

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var useAfterPut = &Check{
	Name:  "use-after-put",
	Finds: "a value, or its memory, that is used after it was put back",
	run: func(p *Pass) {
		p.reportUses(summary.PutBack, "%s is used after it was put back %s, so another user may already have it: put it back after the last use")
		for _, e := range events[flow.UseAfterSend](p) {
			if put := p.putOfReceived(e.Channel); put != nil {
				p.report(p.posOf(e.At),
					"a pooled value is used after it was sent %s, and its receiver puts it back %s, so another user may already have it: finish with it before sending it",
					p.where(e.Send), p.where(put))
			}
		}
		p.reportAtomicLoads()
	},
}

// putOfReceived returns a call that puts back what it receives from the field or package variable ch, or nil.
func (p *Pass) putOfReceived(ch ssa.Value) ssa.CallInstruction {
	isIt := func(other ssa.Value) bool {
		_, global := code.LoadedFrom(ch).(*ssa.Global)
		return global && code.LoadedFrom(other) == code.LoadedFrom(ch) || code.LoadedField(ch) != nil && code.LoadedField(other) == code.LoadedField(ch)
	}
	for _, s := range p.Sites {
		// A Put that depends on a reference count frees nothing for certain.
		if !s.IsPut || len(p.OfCall(s.Call.Common()).Outcomes) == 0 {
			continue
		}
		for _, o := range p.Pooled(s) {
			if o.Path == "" && slices.ContainsFunc(receivedFrom(o.Root), isIt) {
				return s.Call
			}
		}
	}
	return nil
}

// receivedFrom returns the channels that v may have been received from.
func receivedFrom(v ssa.Value) (channels []ssa.Value) {
	switch v := v.(type) {
	case *ssa.Extract:
		return receivedFrom(v.Tuple)
	case *ssa.UnOp:
		if v.Op == token.ARROW {
			return []ssa.Value{v.X}
		}
	case *ssa.Select:
		for _, state := range v.States {
			if state.Dir == types.RecvOnly {
				channels = append(channels, state.Chan)
			}
		}
	}
	return channels
}

var doublePut = &Check{
	Name:  "double-put",
	Finds: "a value that is put back twice",
	run: func(p *Pass) {
		for _, e := range events[flow.SecondRelease](p) {
			if e.First.Kind == summary.PutBack && e.Second.Kind == summary.PutBack { // leases and slabs forgive repetition
				p.report(p.posOf(e.Second.Source),
					"%s is put back twice, first %s, so two users may get it at once: put it back once on each path",
					p.nameOf(e.Second), p.where(e.First.Source))
			}
		}
	},
}

var goroutine = &Check{
	Name:     "goroutine",
	Finds:    "a value that is put back while a goroutine may have it",
	Optional: true,
	run: func(p *Pass) {
		for _, e := range events[flow.Capture](p) {
			p.report(p.posOf(e.Release.Source),
				"the goroutine started %s may still use %s after it is given back here: wait for the goroutine first, or let it give the value back",
				p.where(e.Go), p.nameOf(e.Release))
		}
	},
}
