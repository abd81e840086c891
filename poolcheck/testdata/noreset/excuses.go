package noreset

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

// Each function here has something that might be mistaken for a reset.

var banners, copies, shared, hooked, routes, wides sync.Pool

func drained(w io.Writer, title string) {
	b := banners.Get().(*bytes.Buffer)
	defer banners.Put(b)
	b.WriteString(title) // want `but emptied only if it is all read without an error`
	b.WriteTo(w)
}

func drainedByCopy(w io.Writer, title string) error {
	b := copies.Get().(*bytes.Buffer)
	defer copies.Put(b)
	b.WriteString(title) // want `emptied only if`
	_, err := io.Copy(w, b)
	return err
}

func resetsForItself(s string) {
	b := shared.Get().(*bytes.Buffer)
	b.Reset()
	b.WriteString(s)
	shared.Put(b)
}

func reliesOnTheOther(s string) {
	b := shared.Get().(*bytes.Buffer)
	b.WriteString(s) // want `appended to`
	shared.Put(b)
}

func lendsToUnknownCode(output func(*user)) {
	u := hooked.Get().(*user)
	output(u)
	hooked.Put(u)
}

func keepsWhatItDecodes(data []byte) *user {
	u := hooked.Get().(*user)
	json.Unmarshal(data, u) // want `decoded into`
	return u
}

func besideAnotherLocalPool() func([]byte) {
	users := sync.Pool{New: func() any { return new(user) }}
	spares := sync.Pool{New: func() any { return new(user) }}
	return func(data []byte) {
		u, spare := users.Get().(*user), spares.Get().(*user)
		defer users.Put(u)
		defer spares.Put(spare)
		*spare = user{}
		json.Unmarshal(data, u) // want `decoded into`
	}
}

type route struct {
	path    string
	methods []string
}

func (r *route) Allow(method string) {
	r.methods = append(r.methods, method) // want `methods is appended to, but the reset of the value that is put back at excuses.go:\d+ leaves it out`
}

func serve(handle func(*route)) {
	r := routes.Get().(*route)
	r.path = ""
	handle(r)
	routes.Put(r)
}

type (
	four struct{ a, b, c, d int }
	many struct{ a, b, c, d, e four }
	wide struct {
		a, b, c, d many
		text       []byte
	}
)

func (f *four) set() { f.a, f.b, f.c, f.d = 1, 2, 3, 4 }
func (m *many) set() { m.a.set(); m.b.set(); m.c.set(); m.d.set(); m.e.set() }
func (w *wide) set() { w.a.set(); w.b.set(); w.c.set(); w.d.set() }

func afterManyWrites(s string) {
	w := wides.Get().(*wide)
	w.set()
	w.text = append(w.text, s...) // want `appended to`
	wides.Put(w)
}

func (w *wide) finish() {
	w.set()
	w.text = w.text[:0]
}

func viewAfterManyWrites(p *sync.Pool, w *wide) []byte {
	text := w.text
	w.finish()
	p.Put(w)
	return text // want `memory of w is returned`
}
