package summary

import (
	"go/types"
	"strings"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
)

// exportFields publishes the exported fields whose memory the package reuses.
func (c *Package) exportFields() {
	for f, use := range c.Fields.Uses {
		if f.Exported() && f.Pkg() == c.Pkg && use.Recycled() && c.kept(f) {
			c.ExportObjectFact(f, new(keptField))
		}
	}
}

// UseOf returns what the package does with field f, which may be nil.
func (c *Package) UseOf(f *types.Var) fields.Use {
	if f == nil {
		return 0
	}
	return c.Fields.Uses[f.Origin()]
}

// kept reports whether the memory that field f refers to stays with its struct.
func (c *Package) kept(f *types.Var) bool {
	use := c.UseOf(f)
	if f.Pkg() != c.Pkg && !use.Recycled() && !code.Is[*types.Pointer](f.Type()) { // only its own package sees enough
		return f.Exported() && c.ImportObjectFact(f.Origin(), new(keptField))
	}
	return use.Tenure(f.Type()) >= fields.Likely
}

// Step returns the step to field i of the struct that t is or points to.
func (c *Package) Step(t types.Type, i int) access.Path {
	t = code.Pointee(t)
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return access.Element // of a type parameter
	}
	f := s.Field(i)
	step, ok := c.steps[f]
	if !ok {
		name := code.TypeName(t)
		step = access.Field(name[strings.LastIndexByte(name, '.')+1:], f.Name(), c.kept(f))
		c.steps[f] = step
	}
	return step
}
