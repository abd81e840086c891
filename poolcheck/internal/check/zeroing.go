package check

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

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
