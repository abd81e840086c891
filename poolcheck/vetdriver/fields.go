package vetdriver

import (
	"bytes"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
)

// Fields is what the source says of the memory that pooled values refer to.
// The names are sorted, and are such as "example.com/log.Event.buf".
type Fields struct {
	Owned     []string // the next user of the struct reuses what the field refers to
	Foreign   []string // the field is a struct, which may be a copy of one from elsewhere
	Shared    []string // the field, or the type, may be touched after Put
	Unchecked []Gap
}

// A surveyed is what one package does with fields, by name.
type surveyed struct {
	fields map[string]fieldUse
	shared []*types.TypeName
}

type fieldUse struct {
	field *types.Var
	use   fields.Use
}

var surveyor = &analysis.Analyzer{Name: "fields", ResultType: reflect.TypeFor[surveyed](), Run: func(pass *analysis.Pass) (any, error) {
	s := fields.Take(code.Build(pass, nil))
	found := surveyed{map[string]fieldUse{}, s.Share(pass.Files, pass.TypesInfo)}
	for f, addresses := range s.Addresses {
		for _, addr := range addresses {
			if owner := code.TypeName(addr.X.Type()); f != nil && owner != "" {
				found.fields[owner+"."+f.Name()] = fieldUse{f, s.Uses[f]}
			}
		}
	}
	for _, obj := range pass.TypesInfo.Defs { // only other packages may touch a field
		if t, ok := obj.(*types.TypeName); ok && code.StructOf(t.Type()) != nil {
			for f := range code.StructOf(t.Type()).Fields() {
				found.fields[code.TypeName(t.Type())+"."+f.Name()] = fieldUse{f, s.Uses[f]}
			}
		}
	}
	return found, nil
}}

// Fields surveys the program, but for the dependencies that show no sign of
// pooling, and the standard library. A package that does not load is a gap.
func (p *Program) Fields() (Fields, error) {
	d, err := p.analyze(surveyor, p.mayPool)
	if err != nil {
		return Fields{}, err
	}
	var found Fields
	all := map[string]fieldUse{}
	for pkg, u := range d.units {
		if u.types == nil && !d.skimmed[pkg.PkgPath] && len(pkg.GoFiles) > 0 {
			found.Unchecked = append(found.Unchecked, Gap{relative(pkg.GoFiles[0]), 1, "the fields of package " + pkg.Name + ", which does not load"})
		}
		s, _ := u.result.(surveyed)
		for name, f := range s.fields {
			all[name] = fieldUse{f.field, f.use | all[name].use}
		}
		for _, t := range s.shared {
			found.Shared = append(found.Shared, t.Pkg().Path()+"."+t.Name())
		}
	}
	for name, f := range all {
		switch tenure := f.use.Tenure(f.field.Type()); {
		case f.use.Shared():
			found.Shared = append(found.Shared, name)
		case code.StructOf(f.field.Type()) != nil && f.use.Lent():
			found.Foreign = append(found.Foreign, name)
		case d.skimmed[f.field.Pkg().Path()] && !f.use.Recycled(): // its own package may lend it memory
		case tenure == fields.Owned:
			found.Owned = append(found.Owned, name)
		case tenure != fields.Borrowed && f.use.Pooled() && f.use.Filled():
			found.Unchecked = append(found.Unchecked, d.gap(f.use.Gap(f.field)))
		}
	}
	for _, names := range []*[]string{&found.Owned, &found.Foreign, &found.Shared} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	found.Unchecked = sortGaps(found.Unchecked)
	return found, nil
}

// mayPool reports whether the functions of pkg are worth reading. Most dependencies pool nothing.
func (p *Program) mayPool(pkg *packages.Package) bool {
	if slices.Contains(p.Packages, pkg) || pkg.Module != nil && pkg.Module.Main {
		return true
	}
	return pkg.Module != nil && slices.ContainsFunc(pkg.GoFiles, func(name string) bool {
		src, _ := p.readFile(name)
		return bytes.Contains(src, []byte("[:0]")) || bytes.Contains(src, []byte(".Put("))
	})
}
