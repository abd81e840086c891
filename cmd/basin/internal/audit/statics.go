package audit

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"net/url"
	"slices"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
)

// statics finds an executable's package-level variables by their addresses.
type statics struct {
	data   *dwarf.Data
	vars   []variable // by address
	anchor int64
}

type variable struct {
	name string
	addr int64
	typ  dwarf.Offset
}

// readStatics reads an executable's debugging information. If that was
// stripped, it finds no variables, and pools are named from the source alone.
func readStatics(path string) *statics {
	s := &statics{data: openDWARF(path)}
	if s.data == nil {
		return s
	}
	r := s.data.Reader()
	for e, err := r.Next(); e != nil && err == nil; e, err = r.Next() {
		if e.Tag != dwarf.TagCompileUnit {
			r.SkipChildren()
		}
		const opAddr = 3
		location, _ := e.Val(dwarf.AttrLocation).([]byte)
		if e.Tag != dwarf.TagVariable || len(location) != 1+r.AddressSize() || location[0] != opAddr {
			continue
		}
		v := variable{addr: address(r.ByteOrder(), location[1:])}
		v.name, _ = e.Val(dwarf.AttrName).(string)
		v.typ, _ = e.Val(dwarf.AttrType).(dwarf.Offset)
		if v.name == probe.Anchor {
			s.anchor = v.addr
		}
		s.vars = append(s.vars, v)
	}
	slices.SortFunc(s.vars, func(a, b variable) int { return cmp.Compare(a.addr, b.addr) })
	return s
}

func address(order binary.ByteOrder, b []byte) int64 {
	if len(b) == 4 {
		return int64(order.Uint32(b))
	}
	return int64(order.Uint64(b))
}

func openDWARF(path string) (data *dwarf.Data) {
	if f, err := elf.Open(path); err == nil {
		defer f.Close()
		data, _ = f.DWARF()
	} else if f, err := macho.Open(path); err == nil {
		defer f.Close()
		data, _ = f.DWARF()
	} else if f, err := pe.Open(path); err == nil {
		defer f.Close()
		data, _ = f.DWARF()
	}
	return data
}

// lookup returns the package and name of the variable that holds the pool at a
// key's address, and the fields that lead to the pool, as in ".small".
func (s *statics) lookup(key probe.Key) (pkg, name, fields string, ok bool) {
	addr := s.anchor + key.Static
	i, _ := slices.BinarySearchFunc(s.vars, addr+1, func(v variable, addr int64) int { return cmp.Compare(v.addr, addr) })
	if key.Static == 0 || i == 0 {
		return "", "", "", false
	}
	v := s.vars[i-1]
	t, err := s.data.Type(v.typ)
	if err != nil || addr-v.addr >= t.Size() {
		return "", "", "", false
	}
	pkg, name = splitSymbol(v.name)
	return pkg, name, fieldsTo(t, addr-v.addr), true
}

// fieldsTo spells the way to the pool at an offset in t. An array's pools are
// taken together.
func fieldsTo(t dwarf.Type, offset int64) string {
	switch t := t.(type) {
	case *dwarf.TypedefType:
		return fieldsTo(t.Type, offset)
	case *dwarf.ArrayType:
		return fieldsTo(t.Type, offset%t.Type.Size())
	case *dwarf.StructType:
		for _, f := range t.Field {
			if t.StructName != "sync.Pool" && f.Name != "noCopy" && f.ByteOffset <= offset && offset < f.ByteOffset+f.Type.Size() {
				return "." + f.Name + fieldsTo(f.Type, offset-f.ByteOffset)
			}
		}
	}
	return ""
}

// splitSymbol splits a name from the linker into an import path and the rest.
func splitSymbol(symbol string) (pkg, name string) {
	symbol = strings.ReplaceAll(symbol, "[...]", "")
	dir := strings.LastIndexByte(symbol, '/') + 1
	last, name, _ := strings.Cut(symbol[dir:], ".")
	pkg = symbol[:dir] + last
	if unescaped, err := url.PathUnescape(pkg); err == nil {
		pkg = unescaped
	}
	return pkg, name
}
