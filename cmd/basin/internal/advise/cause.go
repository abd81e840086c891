package advise

import (
	"slices"
	"strings"
)

// A cause is a recognised reason for a cost, and what to do about it.
type cause struct {
	kind   Kind
	pool   string // "" if no pool can help
	advice string
}

// Causes that are read from the runtime's frames and from sizes.
var (
	fixedObject = &cause{Object, "objpool",
		"Take it from an objpool.Pool and put it back when done. For a byte slice, use bufpool.Get and Put."}
	smallObject = &cause{Object, "slab",
		"These are too small to gain much from Get and Put. If they die together, as in one request, take them from a slab.Slab and Reset it."}
	varyingBuffer = &cause{Buffer, "bufpool",
		"For bytes, use a bufpool.Buffer, or bufpool.Get if the size is known. Keep any other slice or map in an objpool.Pool and empty it on Put."}
	madeSlice = &cause{Slice, "bufpool",
		"For bytes, use bufpool.Get and Put. Keep any other slice in an objpool.Pool."}
	fixedSlice    = &cause{Object, madeSlice.pool, madeSlice.advice}
	libraryObject = &cause{Object, "objpool",
		"If the library's value can be reset or used again, keep it in an objpool.Pool."}
	goroutineStart = &cause{Goroutine, "workpool",
		"Submit the function to a workpool.Pool, whose goroutines run one task after another."}
	anonymousGoroutines = &cause{Goroutine, "workpool",
		"Many goroutines were alive at once; a workpool.Pool bounds and reuses them. A CPU profile shows which go statement starts them."}
	stackGrowth = &cause{StackGrowth, "workpool",
		"New goroutines start on a small stack and copy it each time it doubles. Run this on a workpool.Pool, whose workers keep their stacks."}
	syncPoolMiss = &cause{PoolMiss, "objpool",
		"Get keeps calling New. Check that every path puts the value back (try basin vet). If so, collections are emptying the sync.Pool: an objpool.Pool keeps its working set through them."}
	objpoolMiss = &cause{PoolMiss, "objpool",
		"Get keeps calling New. Check that every path puts the value back, and whether Stats shows Keep or MaxIdle dropping it."}
	bufpoolMiss = &cause{PoolMiss, "bufpool",
		"The pool keeps allocating. Check that every path calls Put or Release, and whether Stats shows MaxSize or MaxRetained dropping buffers."}
	dial = &cause{Connection, "connpool",
		"If a connection can serve one request after another, keep it open in a connpool.Pool. That also saves round trips, which a profile does not show."}

	// ownAllocation and libraryAllocation are refined once all sizes are known.
	ownAllocation     = &cause{}
	libraryAllocation = &cause{advice: "it happens inside a library, out of a pool's reach"}

	libraryPoolMiss = &cause{advice: "a library's own sync.Pool misses, and only the library can change that"}
	immutableString = &cause{advice: "it makes strings, which cannot be reused"}
	boxed           = &cause{advice: "it converts values to interfaces, which copies them"}
	httpDial        = &cause{advice: "net/http pools connections itself: share one Client, read and close each body, and raise MaxIdleConnsPerHost"}
)

// A pattern recognises an allocation in the standard library by prefixes of
// function names. An empty prefix matches anything.
type pattern struct {
	entry  string // the function that the user called
	inside string // any function on the way
	leaf   string // the function that called the runtime
	cause  *cause
}

var (
	compressor = &cause{Object, "objpool",
		"Each new gzip, zlib or flate writer or reader builds its own tables. Keep them in an objpool.Pool, and call Reset for each stream."}
	bufioValue = &cause{Object, "bufpool",
		"Use bufpool.GetReader or GetWriter. For another size than the default, keep yours in an objpool.Pool and Reset it."}
	bytesBuffer = &cause{Buffer, "bufpool",
		"A bytes.Buffer grows here. If it is yours, use a bufpool.Buffer in its place, and Release it when done."}
	compiled = &cause{advice: "it compiles a regular expression: do that once, in a package variable"}
)

// patterns is searched in order.
var patterns = []pattern{
	{entry: "image/png.Encode", cause: &cause{Object, "objpool", "Use a png.Encoder whose BufferPool is an objpool.Pool."}},
	{entry: "image", inside: "compress/", cause: libraryAllocation},
	{entry: "runtime/pprof.", cause: libraryAllocation},
	{inside: "compress/flate.NewWriter", cause: compressor},
	{inside: "compress/flate.NewReader", cause: compressor},
	{entry: "compress/", inside: "bufio.NewReader", cause: compressor},
	{entry: "bufio.NewReader", cause: bufioValue},
	{entry: "bufio.NewWriter", cause: bufioValue},
	{entry: "bufio.(*Scanner).Scan", leaf: "bufio.", cause: &cause{Buffer, "bufpool",
		"Give Scanner.Buffer a slice from bufpool.Get, and Put it when done."}},
	{entry: "io.Copy", leaf: "io.copyBuffer", cause: &cause{Object, "bufpool",
		"io.Copy makes a new buffer for each call. Use bufpool.Copy."}},
	{entry: "io.ReadAll", leaf: "io.ReadAll", cause: &cause{Buffer, "bufpool",
		"Use bufpool.ReadAll, and pass the result to bufpool.Put when done."}},
	{entry: "os.ReadFile", leaf: "os.readFileContents", cause: &cause{Buffer, "bufpool",
		"Open the file and use bufpool.ReadAll, then pass the result to bufpool.Put when done."}},
	{leaf: "net/http/httputil.(*ReverseProxy).copyBuffer", cause: &cause{Object, "bufpool",
		"Set the proxy's BufferPool to a bufpool.Fixed."}},
	{entry: "encoding/json.Marshal", leaf: "encoding/json.Marshal", cause: &cause{Buffer, "bufpool",
		"Marshal returns a new slice each time. Use bufpool.EncodeJSON to encode to a writer or a bufpool.Buffer."}},
	{entry: "encoding/json.Marshal", cause: libraryAllocation},
	{inside: "bytes.(*Buffer).grow", cause: bytesBuffer},
	{entry: "sync.(*WaitGroup).Go", cause: goroutineStart},
	{entry: "golang.org/x/sync/errgroup.(*Group).Go", cause: goroutineStart},
	{entry: "time.Sleep", cause: &cause{Goroutine, "workpool",
		"Each new goroutine makes a timer when it first sleeps. Run this on a workpool.Pool, whose workers keep theirs."}},
	{entry: "regexp.Compile", cause: compiled},
	{entry: "regexp.MustCompile", cause: compiled},
	{entry: "regexp.Match", cause: compiled},
	{inside: "strings.(*Builder).", cause: immutableString},
	{entry: "fmt.Sprint", cause: immutableString},
	{entry: "bytes.(*Buffer).String", cause: immutableString},

	// These only do make or append for their caller.
	{entry: "slices.", cause: ownAllocation},
	{entry: "maps.", cause: ownAllocation},
	{entry: "bytes.Clone", cause: ownAllocation},
	{entry: "bytes.Join", cause: ownAllocation},
	{entry: "bytes.Repeat", cause: ownAllocation},
	{entry: "fmt.Append", cause: ownAllocation},
	{entry: "strconv.Append", cause: ownAllocation},
}

// allocationCause explains an allocation, given the calls below the user's frame.
func allocationCause(calls stack) *cause {
	calls = withoutRuntime(calls)
	if len(calls) == 0 {
		return ownAllocation
	}
	for _, p := range patterns {
		if calls[len(calls)-1].is(p.entry) && calls.has(p.inside) && calls[0].is(p.leaf) {
			return p.cause
		}
	}
	return libraryAllocation
}

// A shape is what the runtime's frames reveal about an allocation.
type shape int

const (
	shapeUnknown shape = iota
	shapeObject
	shapeTiny
	shapeString
	shapeBoxed
	shapeSlice
	shapeGrowing
	numShapes
)

// shapeOf returns the shape that a CPU sample is allocating, or shapeUnknown
// if it is doing something else.
func shapeOf(s stack) shape {
	switch {
	case s.has("runtime.growslice", "runtime.makemap", "internal/runtime/maps.newarray", "internal/runtime/maps.(*table).rehash"):
		return shapeGrowing
	case s.has("runtime.makeslice", "runtime.rawbyteslice"):
		return shapeSlice
	case !s.has("runtime.mallocgc", "runtime.newobject"):
		return shapeUnknown
	case s.has("runtime.rawstring", "runtime.slicebytetostring"):
		return shapeString
	case s.has("runtime.convT"):
		return shapeBoxed
	case s.has("runtime.mallocgcTiny"):
		return shapeTiny
	}
	return shapeObject
}

func withoutRuntime(s stack) stack {
	return slices.DeleteFunc(slices.Clone(s), func(f frame) bool { return f.inRuntime() })
}

const syncPoolGet = "sync.(*Pool).Get"

// syncPoolCause explains a miss, given the stack from Get outward. The pool is
// the user's to replace if they call it, or a dependency's wrapper around it.
func syncPoolCause(s stack) *cause {
	if calls, _ := s.cut(); len(calls) > 1 && (isStandard(calls[1].pkg) || !strings.Contains(calls[len(calls)-1].name, ".Get")) {
		return libraryPoolMiss
	}
	return syncPoolMiss
}

const antsModule = "github.com/panjf2000/ants"

// otherPools holds the goroutine pools that are recognised, by import path.
var otherPools = map[string]*cause{
	antsModule:                               poolOverhead("ants"),
	"github.com/alitto/pond":                 poolOverhead("pond"),
	"github.com/bytedance/gopkg/util/gopool": poolOverhead("gopool"),
}

func poolOverhead(name string) *cause {
	return &cause{PoolOverhead, "workpool", "This is what " + name + " itself costs, in submitting tasks and handing them to workers. " +
		"A workpool.Pool costs less for each task, and fewer, larger tasks cost less in any pool."}
}

// otherPool returns the cause if s is in the machinery of a goroutine pool,
// rather than in one of its tasks, and otherwise nil.
func otherPool(s stack) *cause {
	i := slices.IndexFunc(s, func(f frame) bool { return f.own || !isStandard(f.pkg) })
	for path, c := range otherPools {
		if i >= 0 && within(s[i].pkg, path) {
			return c
		}
	}
	return nil
}

// poolMiss returns the index of the frame in which a pool found itself empty,
// and the cause, which is nil if there is no such frame.
func poolMiss(s stack) (int, *cause) {
	if i := s.index(syncPoolGet); i >= 0 {
		return i, syncPoolCause(s[i:])
	}
	// bufpool also calls readers, writers and encoders, whose allocations are their own.
	foreign := func(f frame) bool { return !f.inRuntime() && !isBasinPool(f.pkg) && !f.is("bufio.New") }
	for i, f := range slices.Backward(s) {
		switch {
		case f.own:
		case f.pkg == basinModule+"objpool" && strings.HasSuffix(f.name, ").Get"):
			return i, objpoolMiss
		case f.pkg == basinModule+"bufpool" && !slices.ContainsFunc(s[:i], foreign):
			return i, bufpoolMiss
		}
	}
	return 0, nil
}

// dialCause returns the cause if s is opening a connection, and otherwise nil.
func dialCause(s stack) *cause {
	switch {
	case !s.has("net.(*Dialer).DialContext", "net.(*sysDialer).", "crypto/tls.(*Conn).clientHandshake"):
		return nil
	case s.has("net/http.(*Transport).", "net/http.(*persistConn)."):
		return httpDial
	case s.has(basinModule+"connpool.", "database/sql."):
		return libraryAllocation
	}
	return dial
}
