package check

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var lease = &Check{
	Name:  "lease",
	Finds: "a connpool lease that is not released, or is used afterwards",
	run: func(p *Pass) {
		p.reportUses(summary.Released, "%s is used after it was released %s, so another borrower may have the connection: release it after the last use")
		p.reportEscapes(summary.Released,
			"%s or its connection is %s but is released %s, so another borrower may have it: pass on the lease and release it after the last use")
		for _, e := range events[flow.Leak](p) {
			if e.Return == nil {
				p.report(p.posOf(e.Acquire),
					"this lease is not released before the next round of the loop, so the pool runs out of connections: release it in each round")
			} else {
				p.report(p.posOf(e.Acquire),
					"this lease is not released before the return %s, so the pool loses a connection for good: defer its Release once the error is checked",
					p.where(e.Return))
			}
		}
	},
}

var slab = &Check{
	Name:  "slab",
	Finds: "a value from a slab that is used after Reset, or outlives it",
	run: func(p *Pass) {
		p.reportUses(summary.SlabReset, "a value from %s is used after the Reset %s, which clears it for reuse: copy it first, or Reset after the last use")
		p.reportEscapes(summary.SlabReset, "a value from %s is %s but the Reset %s clears it for reuse: copy it, or Reset after the last use")
	},
}

var zeroing = &Check{
	Name:  "zeroing",
	Finds: "objpool.Of for a type that zeroing breaks",
	run:   eachCall((*Pass).checkZeroing),
}

// needsConstructor lists types whose zero value is unusable, or has lost the
// memory and the settings that made it worth pooling.
var needsConstructor = map[string]bool{
	"archive/tar.Reader": true, "archive/tar.Writer": true, "archive/zip.Writer": true,
	"bufio.Reader": true, "bufio.Writer": true, "bufio.ReadWriter": true, "bufio.Scanner": true,
	"compress/flate.Writer": true, "compress/gzip.Writer": true, "compress/zlib.Writer": true,
	"encoding/csv.Reader": true, "encoding/csv.Writer": true,
	"encoding/gob.Decoder": true, "encoding/gob.Encoder": true,
	"encoding/json.Decoder": true, "encoding/json.Encoder": true,
	"encoding/xml.Decoder": true, "encoding/xml.Encoder": true,
	"math/rand.Rand": true, "math/rand/v2.Rand": true,
	"mime/multipart.Writer": true, "regexp.Regexp": true, "time.Ticker": true, "time.Timer": true,
}

// checkZeroing reports objpool.Of for a type that it would zero, and so break.
func (p *Pass) checkZeroing(call ssa.CallInstruction) {
	if code.CalleeName(call.Common()) != code.Basin+"objpool.Of" {
		return
	}
	t := call.Common().Value.(*ssa.Function).TypeArgs()[0]
	if reset := code.Method(t, "Reset"); reset != nil && reset.Params().Len()+reset.Results().Len() == 0 {
		return
	}
	if broken := brokenByZeroing(t); broken != nil {
		p.report(p.posOf(call),
			"objpool.Of zeroes each %s when it is put back, which breaks a %s: declare an objpool.Pool whose New calls the constructor",
			p.typeString(t), p.typeString(broken))
	}
}

// brokenByZeroing returns t, or the type of one of its fields, if that needs its constructor.
func brokenByZeroing(t types.Type) types.Type {
	s := code.StructOf(t)
	if s == nil {
		return nil
	}
	name := code.TypeName(t)
	isCompressor := strings.Contains(name, "compress/") && (strings.HasSuffix(name, ".Writer") || strings.HasSuffix(name, "coder"))
	if needsConstructor[name] || isCompressor {
		return t
	}
	for f := range s.Fields() {
		if broken := brokenByZeroing(f.Type()); broken != nil {
			return broken
		}
	}
	return nil
}
