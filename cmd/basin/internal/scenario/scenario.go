// Package scenario holds the built-in experiments, which repeat those of
// published articles on pooling. It uses the lab as any program would.
package scenario

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"runtime"
	"strings"
	"sync"

	"github.com/basin/basin/lab"
	"github.com/basin/basin/objpool"
)

// The names of the arms.
const (
	noPool   = "no pool"
	syncPool = "sync.Pool"
	basin    = "Basin"
)

// All returns every scenario.
func All() []lab.Scenario {
	return []lab.Scenario{
		buffer("buffer-1k", "write 1,000 bytes to a bytes.Buffer", 1000),
		buffer("buffer-10k", "write 10,000 bytes to a bytes.Buffer", 10_000),
		jsonDecode(),
		tiny(),
		tinyGC(),
		httpJSON(),
		httpBuffer(),
		httpGzip(),
		recurse(),
		same(),
	}
}

// A source gives the value that an operation works on, and takes it back. Every
// arm pays for the same two indirect calls, which also keep the compiler from
// moving a fresh value to the stack, where no pool could compete with it.
type source[T any] struct {
	get func() *T
	put func(*T)
}

// objectArms returns the three arms of an operation on a *T. Both pools reset
// a value as they take it back.
func objectArms[T any](create func() *T, reset func(*T), work func(source[T]) lab.Work) []lab.Work {
	usual := &sync.Pool{New: func() any { return create() }}
	pool := &objpool.Pool[*T]{New: create, Reset: reset}
	arms := []lab.Work{
		work(source[T]{create, func(*T) {}}),
		work(source[T]{func() *T { return usual.Get().(*T) }, func(v *T) { reset(v); usual.Put(v) }}),
		work(source[T]{func() *T { return pool.Get() }, func(v *T) { pool.Put(v) }}),
	}
	arms[0].Name, arms[1].Name, arms[2].Name = noPool, syncPool, basin
	return arms
}

func fresh[T any]() *T { return new(T) }

func zero[T any](v *T) { *v = *new(T) }

func buffer(name, about string, size int) lab.Scenario {
	data := make([]byte, size)
	arms := objectArms(fresh, (*bytes.Buffer).Reset, func(s source[bytes.Buffer]) lab.Work {
		return lab.Work{Op: func(context.Context) error {
			b := s.get()
			_, err := b.Write(data)
			s.put(b)
			return err
		}}
	})
	return lab.Scenario{Name: name, About: about, Arms: arms}
}

type person struct {
	Name string
	Age  int
	Data [1024]byte
}

func jsonDecode() lab.Scenario {
	input := []byte(`{"Name":"Gopher","Age":16,"Data":[` + strings.Repeat("0,", 1023) + `0]}`)
	arms := objectArms(fresh, zero, func(s source[person]) lab.Work {
		return lab.Work{Op: func(context.Context) error {
			p := s.get()
			defer s.put(p)
			return json.Unmarshal(input, p)
		}}
	})
	return lab.Scenario{Name: "json-decode", About: "json.Unmarshal into a struct with a name, an age and a [1024]byte", Arms: arms}
}

func tiny() lab.Scenario {
	arms := objectArms(fresh, zero, func(s source[int]) lab.Work {
		return lab.Work{Op: func(context.Context) error {
			for i := range 10_000 {
				n := s.get()
				*n = i
				s.put(n)
			}
			return nil
		}}
	})
	return lab.Scenario{Name: "tiny", About: "use 10,000 one-word objects, one after another", Arms: arms}
}

// tinyGC makes one step its operation, as 10,000 would outlast a trial.
func tinyGC() lab.Scenario {
	arms := objectArms(fresh, zero, func(s source[int]) lab.Work {
		return lab.Work{Op: func(context.Context) error {
			n := s.get()
			*n = 1
			s.put(n)
			runtime.GC()
			return nil
		}}
	})
	return lab.Scenario{Name: "tiny-gc", About: "use a one-word object, then force a collection", Arms: arms}
}

// same is the control: any winner that it finds is the lab's own error.
func same() lab.Scenario {
	data := make([]byte, 1000)
	op := func(context.Context) error {
		digest := sha256.Sum256(data)
		copy(data, digest[:])
		return nil
	}
	return lab.Scenario{
		Name:  "same",
		About: "a control: every arm hashes 1,000 bytes, so none may win",
		Arms:  []lab.Work{{Name: "first", Op: op}, {Name: "second", Op: op}, {Name: "third", Op: op}},
	}
}
