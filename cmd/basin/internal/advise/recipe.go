package advise

import (
	"cmp"
	"strings"
)

// A recipe is a change that removes one kind of cost. Each is tested by writing
// its very lines into a program, so one that cannot be is not listed.
//
// In its text, $T is the type that the user's line names, $pkg a package of
// compressors, and $get a call that takes a value from the pool.
type recipe struct {
	kind Kind
	how  string

	// A recipe that needs a pool of objects says only what that holds and how a
	// value is made, and the declaration follows from those.
	holds, make string
	change
	// basin, if set, is for a module that uses Basin.
	basin change

	// A value that allocates when it is first used is changed where it was made:
	// at the line that names one of these in the package that allocated.
	makers []string
	// small says that the values may be small, as making them is the cost.
	small bool
}

// A change is what to write.
type change struct {
	use     string // for the heading
	declare string // once, in the package
	code    string // in the function
	release string // after the value's last use, which may be far away: hence no defer
}

var (
	object = &recipe{
		kind: Object, how: "Take the value from a pool, and set its fields as before.",
		holds: "*$T", make: "new($T)",
		change: change{code: "v := $get\n*v = $T{}", release: "pool.Put(v)"},
	}
	madeSlice = &recipe{
		kind: Slice, how: "Take the slice from a pool in place of make.",
		holds: "*[]$T", make: "new([]$T)",
		change: change{code: "p := $get\n*p = slices.Grow((*p)[:0], n)[:n]\nclear(*p)\nb := *p", release: "pool.Put(p)"},
	}
	madeBytes = &recipe{
		kind: Slice, how: madeSlice.how,
		holds: "*[]byte", make: "new([]byte)", change: madeSlice.change,
		basin: change{use: "bufpool", code: "b := bufpool.Get(n) // GetDirty is faster, if you write every byte", release: "bufpool.Put(b)"},
	}
	appended = &recipe{
		kind: Buffer, how: "A slice grows here. Where it starts out empty, take it from a pool.",
		holds: "*[]$T", make: "new([]$T)",
		change: change{code: "p := $get\nb := (*p)[:0]", release: "clear(b)\n*p = b\npool.Put(p)"},
	}
	filledMap = &recipe{
		kind: Buffer, how: "A map grows here. Where it is made, take it from a pool.",
		holds: "$T", make: "$T{}",
		change: change{code: "m := $get", release: "clear(m)\npool.Put(m)"},
	}

	bytesBuffer = withBuffer("A bytes.Buffer grows from nothing each time. Take it from a pool.", "",
		change{"bufpool", "", "buf := bufpool.NewBuffer()", "buf.Release()"}).madeBy("Buffer", "NewBuffer", "NewBufferString")
	readAll = withBuffer("ReadAll makes a new slice each time. Read into a pooled one.",
		"\n_, err := buf.ReadFrom(r)\nb := buf.Bytes()",
		change{"bufpool", "", "b, err := bufpool.ReadAll(r, limit) // the most bytes that you accept", "bufpool.Put(b)"})
	readFile = withBuffer("ReadFile makes a new slice each time. Read into a pooled one.",
		"\nf, err := os.Open(name)\nif err == nil {\n\t_, err = buf.ReadFrom(f)\n\tf.Close()\n}\nb := buf.Bytes()", change{})
	marshal = withBuffer("Marshal returns a new slice each time. Encode into a pooled one.",
		"\nerr := json.NewEncoder(buf).Encode(v)\nb := bytes.TrimSuffix(buf.Bytes(), []byte(\"\\n\"))", change{})

	ioCopy = &recipe{
		kind: Object, how: "io.Copy makes a new buffer for each call. Give it a pooled one.",
		holds: "*[32 << 10]byte", make: "new([32 << 10]byte)",
		change: change{code: "p := $get\n// A file or a connection would ignore the buffer, but for the structs.\n" +
			"n, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, p[:])\npool.Put(p)"},
		basin: change{use: "bufpool", code: "n, err := bufpool.Copy(w, r)"},
	}
	scanner = &recipe{
		kind: Buffer, how: "Each Scanner makes its own buffer. Give it a pooled one, as large as your longest line.",
		holds: "*[64 << 10]byte", make: "new([64 << 10]byte)", makers: []string{"NewScanner"},
		change: change{code: "p := $get\ns := bufio.NewScanner(r)\ns.Buffer(p[:], len(p))", release: "pool.Put(p)"},
	}
	bufioReader = withReset("Each bufio.Reader makes its own buffer. Reuse the Reader. If you give it a size, do that in New.",
		"*bufio.Reader", "bufio.NewReader(nil)", "br", "br.Reset(r)")
	bufioWriter = withReset("Each bufio.Writer makes its own buffer. Reuse the Writer, and Flush it as before. If you give it a size, do that in New.",
		"*bufio.Writer", "bufio.NewWriter(nil)", "bw", "bw.Reset(w)")

	compressor = withReset(howToCompress, "*$pkg.Writer", "z, _ := $pkg.NewWriterLevel(nil, $pkg.DefaultCompression)\nreturn z",
		"z", "z.Reset(w)").madeBy("NewWriter", "NewWriterLevel", "Writer")
	flateWriter = withReset(howToCompress, "*flate.Writer", "z, _ := flate.NewWriter(nil, flate.DefaultCompression)\nreturn z",
		"z", "z.Reset(w)").madeBy("NewWriter", "Writer")
	gzipReader  = withReset(howToExpand, "*gzip.Reader", "new(gzip.Reader)", "z", "err := z.Reset(r)")
	flateReader = withReset(howToExpand, "io.ReadCloser", "flate.NewReader(nil)", "z", "err := z.(flate.Resetter).Reset(r, nil)")
	zlibReader  = withReset(howToExpand, "io.ReadCloser", "z, _ := zlib.NewReader(strings.NewReader(\"\\x78\\x9c\")) // a header\nreturn z",
		"z", "err := z.(zlib.Resetter).Reset(r, nil)")
	keyedHash = withReset("Each hmac.New builds two hashes and two pads. If the key is fixed, reuse the result, with a pool for each key.",
		"hash.Hash", "hmac.New(sha256.New, key)", "h", "h.Reset()").ofSmallValues()

	pngEncoder = &recipe{
		kind: Object, how: "Each png.Encode makes its own compressor. Give an Encoder a pool of them.",
		holds: "*png.EncoderBuffer", make: "new(png.EncoderBuffer)",
		change: change{
			declare: "type buffers struct{}\n\nfunc (buffers) Get() *png.EncoderBuffer  { return $get }\nfunc (buffers) Put(b *png.EncoderBuffer) { pool.Put(b) }",
			code:    "err := (&png.Encoder{BufferPool: buffers{}}).Encode(w, img)",
		},
	}
	reverseProxy = &recipe{
		kind: Object, how: "A ReverseProxy makes a buffer for each answer. Where you set it up, give it a pool.",
		holds: ioCopy.holds, make: ioCopy.make,
		change: change{
			declare: "type buffers struct{}\n\nfunc (buffers) Get() []byte  { return $get[:] }\nfunc (buffers) Put(b []byte) { pool.Put((*[32 << 10]byte)(b)) }",
			code:    "proxy.BufferPool = buffers{}",
		},
		basin: change{use: "bufpool", code: "proxy.BufferPool = bufpool.Default().Fixed(32 << 10)"},
	}
	compiled = &recipe{
		kind: Compilation, how: "A regular expression is compiled for each call. If it is fixed, compile it once.", small: true,
		change: change{use: "a package variable", declare: "var re = regexp.MustCompile(pattern)", code: "ok := re.MatchString(s)"},
	}

	missed = &recipe{
		kind: PoolMiss, small: true,
		how:    "Get keeps making new values. Make the pool once, and put each value back on every path. If you do, basin audit counts why a sync.Pool misses.",
		change: change{use: "Put", release: "pool.Put(v)"},
	}
	missedBytes = &recipe{
		kind: PoolMiss, how: "bufpool keeps making new slices. Put each back on every path, or Release its Buffer. If you do, see Dropped in the pool's Stats.",
		change: change{use: "Put", release: "bufpool.Put(b)"},
	}
	oversized = &recipe{
		kind: PoolMiss, how: "These slices are over the default MaxSize of 16 MiB, so bufpool does not keep them. Give them a pool of their own.",
		change: change{use: "MaxSize", declare: "var pool = &bufpool.Pool{MaxSize: 1 << 30, MaxRetained: 4 << 30}", code: "b := pool.Get(n)", release: "pool.Put(b)"},
	}

	goroutineStart = onWorkers(Goroutine, "Each task starts a goroutine.")
	stackGrowth    = onWorkers(StackGrowth, "This runs on new goroutines, which copy their stacks each time that those double.")
)

const (
	howToCompress = "Each new compressor builds its own tables. Reuse it, with a pool for each level, and Close it as before."
	howToExpand   = "Each new decompressor builds its own window and tables. Reuse it."
)

// withBuffer returns a recipe that takes a bytes.Buffer from a pool, and then does more.
func withBuffer(how, more string, basin change) *recipe {
	return &recipe{
		kind: Buffer, how: how, holds: "*bytes.Buffer", make: "new(bytes.Buffer)",
		change: change{code: "buf := $get\nbuf.Reset()" + more, release: "pool.Put(buf)"},
		basin:  basin,
	}
}

// withReset returns a recipe for a value that is made to be used again.
func withReset(how, holds, create, name, reset string) *recipe {
	return &recipe{
		kind: Object, how: how, holds: holds, make: create,
		change: change{code: name + " := $get\n" + reset, release: "pool.Put(" + name + ")"},
	}
}

func onWorkers(kind Kind, problem string) *recipe {
	return &recipe{
		kind: kind, how: problem + " Hand the tasks to goroutines that stay.",
		change: change{
			use: "workers",
			declare: "// Tasks that block need more workers, and none may wait for another.\nvar tasks = make(chan func(), 1024)\n\n" +
				"func init() {\n\tfor range runtime.GOMAXPROCS(0) {\n\t\tgo func() {\n\t\t\tfor task := range tasks {\n\t\t\t\ttask()\n\t\t\t}\n\t\t}()\n\t}\n}",
			code: "tasks <- task // in place of go task()",
		},
		basin: change{use: "workpool", code: "workpool.Go(task) // in place of go task()"},
	}
}

func (r *recipe) madeBy(names ...string) *recipe { r.makers = names; return r }
func (r *recipe) ofSmallValues() *recipe         { r.small = true; return r }

// bufpoolMaxSize is the largest slice that the default bufpool keeps.
const bufpoolMaxSize = 16 << 20

// write returns the lines for one place. Its name fills in $T and $pkg.
func (r *recipe) write(name string, usesBasin bool, largest int64) change {
	c, get := r.change, "pool.Get()"
	switch {
	case usesBasin && r.basin.code != "" && largest <= bufpoolMaxSize:
		return r.basin
	case r.holds == "":
		return c
	case usesBasin:
		c.use, c.declare = "objpool", "var pool = objpool.Pool["+r.holds+"]{New: func() "+r.holds+r.newBody()+"}\n\n"+c.declare
	default:
		c.use, c.declare = "sync.Pool", "var pool = sync.Pool{New: func() any"+r.newBody()+"}\n\n"+c.declare
		get += ".(" + r.holds + ")"
	}
	fill := func(s string) string {
		s = strings.ReplaceAll(strings.TrimSpace(s), "$get", get)
		return strings.NewReplacer("$T", cmp.Or(name, "T"), "$pkg", name).Replace(s)
	}
	return change{c.use, fill(c.declare), fill(c.code), c.release}
}

func (r *recipe) newBody() string {
	if strings.Contains(r.make, "\n") {
		return " {\n\t" + strings.ReplaceAll(r.make, "\n", "\n\t") + "\n}"
	}
	return " { return " + r.make + " }"
}
