// Package owned finds the memory that a pooled value owns, which is what the
// pool's next user may overwrite. Where it is in doubt, memory is not owned.
//
// This file is also compiled into the user's test binary. There it runs on
// any goroutine and reads values that it must not be seen to read, so whatever
// touches them is hidden from the race detector, and allocates nothing.
package owned

import (
	"reflect"
	"strings"
	"sync"
	"unsafe"
)

// A Span is a stretch of memory.
type Span struct {
	Addr unsafe.Pointer
	Size uintptr
	View bool // it is what the value refers to, and not the value itself
}

// What the source says of a field. A fact is a line such as
// "example.com/log.Event.buf owned".
const (
	Owned   = "owned"   // the next user reuses what it refers to
	Foreign = "foreign" // nothing is owned by way of it
	Shared  = "shared"  // it may be touched after Put; also said of a type
)

// libraryFacts are about the standard library, whose source is not read.
const libraryFacts = `
bufio.Reader.buf owned
bufio.Writer.buf owned
bytes.Buffer.buf owned
`

// maxDepth is how many pointers are followed from a value.
const maxDepth = 2

// A Finder finds spans. It remembers the layout of each type that it meets.
type Finder struct {
	mu    sync.Mutex // orders the making of layouts
	facts string
	known [1024]*entry
}

type entry struct {
	key    unsafe.Pointer // the type's descriptor
	layout *layout
	boxed  bool // an interface holds the address of such a value
	slice  bool
	next   *entry
}

// A layout says which parts of a type count.
type layout struct {
	extents []extent // its own bytes, but for those that are shared
	refs    []ref
}

type extent struct{ offset, size uintptr }

// A ref is a slice, map or pointer that leads to owned memory.
type ref struct {
	offset uintptr
	kind   reflect.Kind
	size   uintptr // of a slice's element
	target *layout // of a pointer
}

// Learn gives f its facts, one on a line. Call it before [Finder.Find].
func (f *Finder) Learn(facts string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.facts = libraryFacts + facts
}

// Find fills spans, which is empty, with as much of the memory that x owns as
// it has the capacity for. The value's own bytes come first.
//
//go:norace
func (f *Finder) Find(spans []Span, x any) []Span {
	words := (*[2]unsafe.Pointer)(unsafe.Pointer(&x))
	bucket := &f.known[uintptr(words[0])/16%uintptr(len(f.known))]
	e := *bucket
	for e != nil && e.key != words[0] {
		e = e.next
	}
	if e == nil {
		// An entry that is lost to another goroutine's is simply made again.
		t := reflect.TypeOf(x)
		e = &entry{key: words[0], slice: t.Kind() == reflect.Slice, next: *bucket}
		e.layout, e.boxed = f.root(t)
		*bucket = e
	}
	switch {
	case words[1] == nil:
		return spans
	case e.layout == nil: // a map
		return add(spans, Span{words[1], 1, false})
	case e.boxed:
		spans = e.layout.referred(spans, words[1])
		if e.slice && len(spans) > 0 {
			spans[0].View = false // to its user, a slice is its elements
		}
		return spans
	}
	return e.layout.referred(e.layout.own(spans, words[1], false), words[1])
}

// root returns the layout of what an interface that holds a t points to.
func (f *Finder) root(t reflect.Type) (l *layout, boxed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l = new(layout)
	switch {
	case t.Kind() == reflect.Map:
		return nil, false
	case t.Kind() == reflect.Pointer:
		f.lay(l, t.Elem(), 0, isContainer(t.Elem()), 0)
	case t.Size() > unsafe.Sizeof(l): // a smaller one may be in the interface itself
		f.lay(l, t, 0, isContainer(t), 0)
		boxed = true
	}
	return l, boxed
}

func isContainer(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Map }

// lay adds to l a t at the given offset. If it is owned, so is what it refers to.
func (f *Finder) lay(l *layout, t reflect.Type, offset uintptr, owned bool, depth int) {
	if t.Size() == 0 || synchronizes(t) || f.fact(t, "") == Shared {
		return
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		f.layFields(l, t, offset, depth)
		return
	case kind == reflect.Array && !f.solid(t.Elem()):
		return
	case !owned:
	case kind == reflect.Map:
		l.refs = append(l.refs, ref{offset: offset, kind: kind})
	case kind == reflect.Slice && f.solid(t.Elem()):
		l.refs = append(l.refs, ref{offset: offset, kind: kind, size: t.Elem().Size()})
	case kind == reflect.Pointer && depth < maxDepth:
		target := new(layout)
		f.lay(target, t.Elem(), 0, false, depth+1)
		// Only a buffer counts. Anything else may be there to be handed out.
		if len(target.refs) > 0 || t.Elem().Kind() == reflect.Array {
			l.refs = append(l.refs, ref{offset: offset, kind: kind, target: target})
		}
	}
	if !l.extend(offset, offset+t.Size()) {
		l.extents = append(l.extents, extent{offset, t.Size()})
	}
}

// extend moves the end of the last extent, if that is where it ends now.
func (l *layout) extend(from, to uintptr) bool {
	n := len(l.extents)
	if n == 0 || l.extents[n-1].offset+l.extents[n-1].size != from {
		return false
	}
	l.extents[n-1].size += to - from
	return true
}

func (f *Finder) layFields(l *layout, t reflect.Type, offset uintptr, depth int) {
	locked := false
	for field := range t.Fields() {
		locked = locked || field.Type == reflect.TypeFor[sync.Mutex]() || field.Type == reflect.TypeFor[sync.RWMutex]()
	}
	end := offset // of the previous field
	for field := range t.Fields() {
		l.extend(end, offset+field.Offset) // over padding
		end = offset + field.Offset + field.Type.Size()
		fact := f.fact(t, "."+field.Name)
		kind := field.Type.Kind()
		// A stale holder may take the lock to compare a generation number.
		if fact == Shared || locked && reflect.Int <= kind && kind <= reflect.Uintptr {
			continue
		}
		refs := len(l.refs)
		f.lay(l, field.Type, offset+field.Offset, fact == Owned, depth)
		if fact == Foreign {
			l.refs = l.refs[:refs]
		}
	}
	l.extend(end, offset+t.Size())
}

// solid reports whether t has bytes, and none that is shared.
func (f *Finder) solid(t reflect.Type) bool {
	switch {
	case t.Size() == 0 || synchronizes(t) || f.fact(t, "") == Shared:
		return false
	case t.Kind() == reflect.Array:
		return f.solid(t.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if field.Type.Size() > 0 && !f.solid(field.Type) || f.fact(t, "."+field.Name) == Shared {
				return false
			}
		}
	}
	return true
}

// synchronizes reports whether t is made to be touched by many at once.
func synchronizes(t reflect.Type) bool {
	return t.PkgPath() == "sync" || strings.HasSuffix(t.PkgPath(), "/atomic")
}

// fact returns what is known of t, or of the member of t that follows a dot.
func (f *Finder) fact(t reflect.Type, member string) string {
	if t.PkgPath() == "" {
		return ""
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	_, rest, _ := strings.Cut(f.facts, "\n"+t.PkgPath()+"."+name+member+" ")
	fact, _, _ := strings.Cut(rest, "\n")
	return fact
}

// own appends the bytes of the value at p.
//
//go:norace
//go:nocheckptr
func (l *layout) own(spans []Span, p unsafe.Pointer, view bool) []Span {
	for _, e := range l.extents {
		spans = add(spans, Span{unsafe.Add(p, e.offset), e.size, view})
	}
	return spans
}

// referred appends the owned memory that the value at p refers to.
//
//go:norace
//go:nocheckptr
func (l *layout) referred(spans []Span, p unsafe.Pointer) []Span {
	for i := range l.refs {
		r := &l.refs[i]
		at := unsafe.Add(p, r.offset)
		switch target := *(*unsafe.Pointer)(at); {
		case target == nil:
		case r.kind == reflect.Map:
			spans = add(spans, Span{target, 1, true}) // every use of a map touches its first byte
		case r.kind == reflect.Pointer:
			spans = r.target.referred(r.target.own(spans, target, true), target)
		default:
			s := *(*[]struct{})(at)
			size := uintptr(cap(s)) * r.size
			// One of many equal pieces of an array may have its neighbours as
			// spare capacity.
			if used := uintptr(len(s)) * r.size; used >= 16 && size%used == 0 {
				size = used
			}
			spans = add(spans, Span{target, size, true})
		}
	}
	return spans
}

//go:norace
func add(spans []Span, s Span) []Span {
	if s.Size == 0 || len(spans) == cap(spans) {
		return spans
	}
	spans = spans[:len(spans)+1]
	spans[len(spans)-1] = s
	return spans
}
