package bufpool_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http/httputil"
	"os"
	"strings"

	"github.com/basin/basin/bufpool"
)

func Example() {
	b := bufpool.Get(4000) // zeroed, as from make
	defer bufpool.Put(b)

	buf := bufpool.NewBuffer() // has the methods of bytes.Buffer
	defer buf.Release()

	fmt.Fprint(buf, len(b), cap(b), b[0])
	fmt.Println(buf)
	// Output: 4000 4096 0
}

func ExampleGetDirty() {
	b := bufpool.GetDirty(4000)
	defer bufpool.Put(b)
	n, err := strings.NewReader("filled").Read(b)
	fmt.Printf("%s %v\n", b[:n], err) // the rest of b may be another user's
	// Output: filled <nil>
}

func ExamplePool() {
	secrets := bufpool.Pool{MaxRetained: 1 << 20, Zero: true}
	b := secrets.Get(8)
	copy(b, "password")
	secrets.Put(b)
	fmt.Printf("%+v\n", secrets.Stats())
	fmt.Printf("%x\n", secrets.GetDirty(8))
	// Output:
	// {Gets:1 Misses:1 Puts:1 Dropped:0 Idle:1 RetainedBytes:64}
	// 0000000000000000
}

func ExampleBuffer() {
	greet := func(name string) string {
		b := bufpool.NewBuffer()
		defer b.Release()
		fmt.Fprintf(b, "Hello, %s.", name)
		return b.String() // a copy; b.Bytes() must not outlive Release
	}
	fmt.Println(greet("world"))
	// Output: Hello, world.
}

func ExampleCopy() {
	var out strings.Builder
	n, err := bufpool.Copy(&out, io.LimitReader(strings.NewReader("pooled bytes"), 6))
	fmt.Println(n, err, &out)
	// Output: 6 <nil> pooled
}

func ExampleReadAll() {
	for _, input := range []string{"short", "rather too long"} {
		b, err := bufpool.ReadAll(strings.NewReader(input), 10)
		if err != nil {
			fmt.Println(err, errors.Is(err, bufpool.ErrTooLarge))
			continue
		}
		fmt.Printf("%s\n", b)
		bufpool.Put(b)
	}
	// Output:
	// short
	// bufpool: input too large: the limit is 10 bytes true
}

func ExampleEncodeJSON() {
	for _, v := range [][]float64{{1, 2}, {1, math.NaN()}} {
		if err := bufpool.EncodeJSON(os.Stdout, v); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// [1,2]
	// json: unsupported value: NaN
}

func ExampleGetReader() {
	r := bufpool.GetReader(strings.NewReader("first\nsecond\n"))
	defer bufpool.PutReader(r)
	line, err := r.ReadString('\n')
	fmt.Printf("%q %v\n", line, err)
	// Output: "first\n" <nil>
}

func ExampleGetWriter() {
	w := bufpool.GetWriter(os.Stdout)
	fmt.Fprintln(w, "flushed by PutWriter")
	if err := bufpool.PutWriter(w); err != nil {
		log.Fatal(err)
	}
	// Output: flushed by PutWriter
}

func ExamplePool_Fixed() {
	proxy := httputil.ReverseProxy{BufferPool: bufpool.Default().Fixed(32 << 10)}
	b := proxy.BufferPool.Get()
	defer proxy.BufferPool.Put(b)
	fmt.Println(len(b))
	// Output: 32768
}

func ExamplePool_Pointers() {
	// For gRPC, pass it to experimental.BufferPool or WithBufferPool.
	pool := bufpool.Default().Pointers()
	b := pool.Get(2000)
	defer pool.Put(b)
	fmt.Println(len(*b))
	// Output: 2000
}
