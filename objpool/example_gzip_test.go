package objpool_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"runtime"

	"github.com/basin/basin/objpool"
)

var writers = objpool.Pool[*gzip.Writer]{
	New: func() *gzip.Writer { return gzip.NewWriter(nil) },
}

func compress(dst io.Writer, text string) error {
	w := writers.Get()
	defer writers.Put(w)
	w.Reset(dst)
	fmt.Fprint(w, text)
	return w.Close()
}

func Example() {
	for _, text := range []string{"one", "two", "three"} {
		if err := compress(io.Discard, text); err != nil {
			log.Fatal(err)
		}
		runtime.GC()
		runtime.GC() // a sync.Pool is empty by now
	}
	fmt.Println(writers.Stats().Misses, "writer made")
	// Output: 1 writer made
}
