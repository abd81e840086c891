// Each test here makes one mistake, which plain go test -race passes. The line
// marked "want" has the report's title and pool, and the one marked "put" is
// the Put that it names.
package misuse

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
)

type record struct {
	id   int
	name string
}

var (
	records = sync.Pool{New: func() any { return new(record) }}
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func TestRead(t *testing.T) {
	r := records.Get().(*record)
	records.Put(r) // put
	t.Log(r.name)  // want use after Put; records, declared at
}

func TestWriteAfterAnotherGet(t *testing.T) {
	r := records.Get().(*record)
	records.Put(r) // put
	next := records.Get().(*record)
	r.id = next.id // want use after Put; records
}

func TestSecondPut(t *testing.T) {
	r := records.Get()
	records.Put(r) // put
	records.Put(r) // want second Put; records
}

func TestView(t *testing.T) {
	render := func() []byte {
		b := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(b) // put
		b.Reset()
		b.WriteString("hello")
		return b.Bytes()
	}
	t.Log(string(render())) // want view outlives Put; buffers
}

func TestInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := buffers.Get().(*bytes.Buffer)
		buffers.Put(b) // put
		synctest.Wait()
		b.WriteByte(1) // want use after Put; buffers
	})
}

func TestAfterCollectionsAndFinalizers(t *testing.T) {
	done := make(chan bool)
	runtime.SetFinalizer(new(record), func(*record) { close(done) })
	runtime.GC()
	<-done
	r := records.Get().(*record)
	records.Put(r) // put
	runtime.GC()
	runtime.GC()
	r.id++ // want use after Put; records
}

func TestLateInAHotLoop(t *testing.T) {
	for i := range 50000 {
		r := records.Get().(*record)
		records.Put(r) // put
		if i == 49999 {
			r.id++ // want use after Put; records
		}
	}
}

func TestAfterManyGoroutines(t *testing.T) {
	for range 1000 {
		var wg sync.WaitGroup
		wg.Go(func() { records.Put(records.Get()) })
		wg.Wait()
	}
	r := records.Get().(*record)
	records.Put(r) // put
	r.id++         // want use after Put; records
}

func TestLongAfterThePut(t *testing.T) {
	r := records.Get().(*record)
	records.Put(r) // put
	for i := range 50000 {
		_ = fmt.Sprint(i)
	}
	r.id++ // want use after Put; records
}

func TestAcrossAHundredGoroutines(t *testing.T) {
	r := records.Get().(*record)
	records.Put(r) // put
	for range 100 {
		var wg sync.WaitGroup
		wg.Go(func() {})
		wg.Wait()
	}
	r.id++ // want use after Put; records
}

type encoder struct{ buf []byte }

type typed[T any] struct{ pool sync.Pool }

func (p *typed[T]) Get() *T {
	if x, ok := p.pool.Get().(*T); ok {
		return x
	}
	return new(T)
}

var encoders typed[encoder]

func TestFieldThroughAWrapper(t *testing.T) {
	e := encoders.Get()
	e.buf = append(e.buf[:0], "hello"...)
	out := e.buf
	encoders.Free(e)
	t.Log(out[0]) // want view outlives Put; encoders.pool, declared at
}

func (p *typed[T]) Free(x *T) { p.pool.Put(x) } // put

type note struct{ text []byte }

// No test calls these.
func (n *note) borrow(text []byte) { n.text = text }
func (n *note) detach()            { n.text = make([]byte, 0, 8) }

func TestFieldThatOtherCodeReplaces(t *testing.T) {
	notes := sync.Pool{New: func() any { return new(note) }}
	n := notes.Get().(*note)
	n.text = append(n.text[:0], "hello"...)
	out := n.text
	notes.Put(n)  // put
	t.Log(out[0]) // want view outlives Put; notes
	t.Log(out[1])
}

func TestStringThatIsOnlyCompared(t *testing.T) {
	var pool sync.Pool
	b := bytes.NewBufferString("hello")
	text := unsafe.String(&b.Bytes()[0], b.Len())
	pool.Put(b)                             // put
	t.Log(reflect.DeepEqual(text, "hello")) // want view outlives Put; pool
}

type page struct{ body *bytes.Buffer }

func TestBufferMadeWithItsValue(t *testing.T) {
	pages := sync.Pool{New: func() any { return &page{body: new(bytes.Buffer)} }}
	p := pages.Get().(*page)
	p.body.WriteString("hello")
	out := p.body.Bytes()
	pages.Put(p)  // put
	t.Log(out[0]) // want view outlives Put; pages, declared at
}

func TestPointerToSlice(t *testing.T) {
	var slices sync.Pool
	b := make([]byte, 100)
	view := b[90:]
	slices.Put(&b) // put
	view[0] = 1    // want view outlives Put; slices
}

func TestMap(t *testing.T) {
	var maps sync.Pool
	m := map[int]int{}
	maps.Put(m) // put
	t.Log(m[0]) // want use after Put; maps
}

func TestPutWhileInUse(t *testing.T) {
	r := records.Get().(*record)
	before := runtime.NumGoroutine()
	go func() {
		r.id = 1 // want Put while in use; records
	}()
	for runtime.NumGoroutine() > before {
		runtime.Gosched()
	}
	records.Put(r) // put
}

var objects = objpool.Of[bytes.Buffer]()

func TestObjpool(t *testing.T) {
	b := objects.Get()
	b.WriteString("hello")
	view := b.Bytes()
	objects.Put(b) // put
	objects.Get().WriteString("other")
	t.Log(view[0]) // want view outlives Put; objects, declared at
}

func TestBufpool(t *testing.T) {
	b := bufpool.Get(100)
	bufpool.Put(b) // put
	bufpool.Get(100)[0] = 1
	t.Log(b[99]) // want use after Put; bufpool.Default()
}

func TestBufpoolSecondPut(t *testing.T) {
	var pool bufpool.Pool
	b := pool.Get(100)
	pool.Put(b) // put
	pool.Put(b) // want second Put; pool, declared at
}

func TestObjpoolSecondPut(t *testing.T) {
	b := objects.Get()
	objects.Put(b) // put
	objects.Put(b) // want second Put; objects
}

func TestBufferRelease(t *testing.T) {
	b := bufpool.NewBuffer()
	b.WriteString("hello")
	view := b.Bytes()
	b.Release()    // put
	t.Log(view[0]) // want use after Put; the one behind bufpool.(*Buffer).Release
}
