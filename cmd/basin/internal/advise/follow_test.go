package advise

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A program is a function with a cost. The advice must name the line that is
// marked "here". Its code then replaces the line marked "change", or else that one.
// The value is released at the line marked "done", or else as Run returns.
type program struct {
	name   string
	recipe *recipe // nil if there must be no advice
	calls  int
	decls  string
	body   string // of Run(i int, r io.Reader) int, where w, data and sink are at hand
}

var programs = []program{
	{"object", object, 4000, "type page struct{ n int; b [8 << 10]byte }", "v := &page{} // here\nv.n += i\nsink = v\nreturn v.n"},
	{"constructing", object, 4000, "type page struct{ n int; b [8 << 10]byte }\nfunc newPage(n int) *page {\nv := new(page) // here\nv.n += n\nreturn v\n}",
		"sum, pages := 0, [...]*page{newPage(i), newPage(1)}\nfor _, v := range pages {\nsink, sum = v, sum+v.n\n// done\n}\nreturn sum"},
	{"escaping", object, 4000, "", "var a [8 << 10]byte // here\nv := &a // drop\nv[9]++\nsink = v\nreturn int(v[9])"},
	{"octets", madeBytes, 4000, "", "n := 4000 + i\nb := make([]byte, n) // here\nb[9]++\nsink = &b[0]\nreturn len(b) + int(b[9])"},
	{"floats", madeSlice, 4000, "", "n := 1000 + i%9\nb := make([]float64, n) // here\nb[9]++\nsink = &b[0]\nreturn len(b) + int(b[9])"},
	{"appending", appended, 2000, "type T = int", "var b []int // change\nfor j := range 1000 {\nb = append(b, i+j) // here\n}\nreturn len(b) + b[9]"},
	{"counting", filledMap, 600, "type K = int\ntype V = int", "m := map[int]int{} // change\nfor j := range 500 {\nm[j]++ // here\n}\nreturn len(m) + m[9]"},
	{"buffer", bytesBuffer, 1000, "", "buf := new(bytes.Buffer) // here\nfor range 9 {\nfmt.Fprintf(buf, \"%.2000s\", text)\n}\nreturn buf.Len()"},
	{"readall", readAll, 500, "const limit = 1 << 20", "b, err := io.ReadAll(r) // here\nreturn must(len(b), err)"},
	{"oldreadall", readAll, 500, "const limit = 1 << 20", "b, err := ioutil.ReadAll(r) // here\nreturn must(len(b), err)"},
	{"readfile", readFile, 500, `const name = "data"`, "b, err := os.ReadFile(name) // here\nreturn must(len(b), err)"},
	{"marshal", marshal, 500, "var v any = text", "b, err := json.Marshal(v) // here\nreturn must(len(b), err)"},
	{"copying", ioCopy, 1000, "", "n, err := io.Copy(w, r) // here\nreturn must(int(n), err)"},
	{"scanning", scanner, 4000, "", "s := bufio.NewScanner(r) // here\ns.Scan()\nreturn len(s.Bytes())"},
	{"reader", bufioReader, 4000, "", "br := bufio.NewReader(r) // here\nc, err := br.ReadByte()\nreturn must(int(c), err)"},
	{"writer", bufioWriter, 4000, "", "bw := bufio.NewWriter(w) // here\nbw.Write(data[:99])\nreturn must(bw.Buffered(), bw.Flush())"},
	{"gzipping", compressor, 60, emit, "z := gzip.NewWriter(w) // here\nreturn must(emit(z), z.Close())"},
	{"zlibbing", compressor, 60, emit, "z := zlib.NewWriter(w) // here\nreturn must(emit(z), z.Close())"},
	{"deflating", flateWriter, 60, emit, "z, _ := flate.NewWriter(w, -1) // here\nreturn must(emit(z), z.Close())"},
	{"gunzipping", gzipReader, 600, packed("gzip.NewWriter(&b)"), "r = reread(packed)\nz, err := gzip.NewReader(r) // here\n" + drain},
	{"unzlibbing", zlibReader, 600, packed("zlib.NewWriter(&b)"), "r = reread(packed)\nz, err := zlib.NewReader(r) // here\n" + drain},
	{"inflating", flateReader, 600, packed("must(flate.NewWriter(&b, -1))"), "r = reread(packed)\nz, err := flate.NewReader(r), error(nil) // here\n" + drain},
	{"signing", keyedHash, 30000, "var key, sum = []byte(\"key\"), make([]byte, 32)", "h := hmac.New(sha256.New, key) // here\nh.Write(data[:i%99])\nreturn int(h.Sum(sum[:0])[0])"},
	{"drawing", pngEncoder, 60, "var img = image.NewGray(image.Rect(0, 0, 9, 9))", "err := png.Encode(w, img) // here\nreturn must(0, err)"},
	{"proxying", reverseProxy, 1000, proxy, "proxy := newProxy()\n// change\nproxy.ServeHTTP(answer{}, request) // here\nreturn 0"},
	{"matching", compiled, 3000, "const pattern, s = `^(\\w+)@(\\w+)$`, \"a@b\"", "ok := regexp.MustCompile(pattern).MatchString(s) // here\nif ok {\nreturn 1\n}\nreturn 0"},

	{"missing", missed, 4000, "var pool = sync.Pool{New: func() any { return new([8 << 10]byte) }}", "v := pool.Get().(*[8 << 10]byte) // here\n// change\nreturn len(v)"},
	{"missingbuffer", missed, 1000, "var pool = sync.Pool{New: func() any { return new(bytes.Buffer) }}",
		"v := pool.Get().(*bytes.Buffer) // here\n// change\nv.Reset()\nreturn must(v.Write(data))"},
	{"missingobjpool", missed, 4000, "var pool = objpool.Of[[8 << 10]byte]()", "v := pool.Get() // here\n// change\nreturn len(v)"},
	{"missingbufpool", missedBytes, 4000, "", "b := bufpool.Get(8 << 10) // here\n// change\nreturn len(b)"},
	{"oversized", oversized, 24, "const n = 17 << 20", "b := bufpool.Get(n) // here\ndefer bufpool.Put(b) // drop\nreturn len(b)"},

	{"starting", goroutineStart, 300, "var wg sync.WaitGroup\nvar task = wg.Done", "wg.Add(1000)\nfor range 1000 {\ngo task() // here\n}\nwg.Wait()\nreturn 0"},
	{"descending", stackGrowth, 100, descend, "wg.Add(50)\nfor range 50 {\ngo task() // change\n}\nwg.Wait()\nreturn 0"},

	{"concatenating", nil, 4000, "", "s := text[:4000] + text[:96]\nsink = &s\nreturn len(s)"},
	{"converting", nil, 4000, "var names [9]string", "names[i%9] = string(data[:4000+i])\nreturn 0"},
	{"readingonce", nil, 1, "", "return len(must(io.ReadAll(strings.NewReader(strings.Repeat(text, 300)))))"},
	{"keeping", nil, 2000, "var kept [2000]*[8 << 10]byte", "kept[i] = new([8 << 10]byte)\nreturn 0"},
	{"indenting", nil, 2000, "", "return len(must(json.MarshalIndent(text[:4000], \"\", \" \")))"},
}

const (
	emit    = "//go:noinline\nfunc emit(w io.Writer) int { return must(w.Write(data[:999])) }"
	drain   = "return must(int(must(io.Copy(io.Discard, z))), err)"
	descend = `var wg sync.WaitGroup
func task() { descend(40); wg.Done() } // here
//go:noinline
func descend(depth int) byte {
	var frame [4096]byte
	if depth > 0 { frame[depth] = descend(depth - 1) }
	return frame[depth/2]
}`
	// Its transport answers by itself, so nothing is dialled.
	proxy = `type answer struct{}
func (answer) Header() http.Header { return http.Header{} }
func (answer) WriteHeader(int) {}
func (answer) Write(p []byte) (int, error) { return w.Write(p) }
func (answer) RoundTrip(*http.Request) (*http.Response, error) { return &http.Response{StatusCode: 200, Body: io.NopCloser(reread(data))}, nil }
var request = must(http.NewRequest("GET", "/", nil))
func newProxy() *httputil.ReverseProxy { return &httputil.ReverseProxy{Transport: answer{}, Rewrite: func(*httputil.ProxyRequest) {}} }`
)

func packed(writer string) string {
	return "var packed = func() []byte { var b bytes.Buffer; z := " + writer + "; z.Write(data[:999]); z.Close(); return b.Bytes() }()"
}

// common is in each program's package. Its reader and writer have no other
// methods, and the writer adds what it gets to the result.
const common = `
var (
	text = strings.Repeat("a line of some length\n", 2000)
	data = []byte(text)
	sink any
	in   bytes.Reader
	only io.Reader = struct{ io.Reader }{&in}
	w    = crc32.NewIEEE()
)
func must[T any](v T, err error) T { if err != nil { panic(err) }; return v }
func reread(b []byte) io.Reader { in.Reset(b); return &in }
func Call(i int) int { in.Reset(data); return Run(i, only) + int(w.Sum32()) }
`

const mainFunc = `
func main() {
	runtime.MemProfileRate = 8 << 10
	calls, _ := strconv.Atoi(os.Args[2])
	out, _ := os.Create(os.Args[3])
	if os.Args[4] == "cpu" {
		pprof.StartCPUProfile(out)
	}
	read := func() (bytes, goroutines uint64) {
		s := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/sched/goroutines-created:goroutines"}}
		runtime.GC()
		metrics.Read(s)
		return s[0].Value.Uint64(), s[1].Value.Uint64()
	}
	bytes, goroutines := read()
	sum := 0
	for i := range calls {
		sum += programs[os.Args[1]](i)
	}
	pprof.StopCPUProfile()
	moreBytes, moreGoroutines := read()
	if os.Args[4] == "allocs" {
		pprof.Lookup("allocs").WriteTo(out, 0)
	}
	fmt.Printf("{\"Sum\": %d, \"Bytes\": %d, \"Goroutines\": %d}", sum, moreBytes-bytes, moreGoroutines-goroutines)
}`

var importable = strings.Fields(`bufio bytes compress/flate compress/gzip compress/zlib crypto/hmac crypto/sha256 encoding/json fmt hash
	hash/crc32 image image/png io io/ioutil net/http net/http/httputil os regexp runtime runtime/metrics runtime/pprof slices strconv strings sync ` +
	basinModule + "/bufpool " + basinModule + "/objpool " + basinModule + "/workpool")

// A module holds every program, each in a package of its own.
type module struct {
	*testing.T
	dir string
}

func (m module) write(name, text string) {
	name = filepath.Join(m.dir, name)
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.WriteFile(name, []byte(text), 0o600))
}

// writeGo puts the imports on the first line, so that the others keep their numbers.
func (m module) writeGo(name, pkg, text string) {
	var imports []string
	for _, p := range importable {
		if regexp.MustCompile(`\b` + path.Base(p) + `\.[A-Z]`).MatchString(text) {
			imports = append(imports, p)
		}
	}
	m.write(name, fmt.Sprintf("package %s; import (\"%s\"); %s", pkg, strings.Join(imports, `"; "`), text))
}

// require writes the go.mod. Basin is there in any case, as some programs need it,
// but an indirect requirement is no use of it.
func (m module) require(comment string) {
	m.write("go.mod", fmt.Sprintf("module shop\ngo 1.26\nrequire %s v0.0.0%s\nreplace %[1]s => %[3]q\n", basinModule, comment, must(filepath.Abs("../../../.."))))
}

// build writes and builds the programs, and returns the command that runs them.
func (m module) build(command string, texts map[string]string) string {
	var imports, table string
	for _, p := range programs {
		m.writeGo(p.name+"/run.go", p.name, texts[p.name]+common)
		imports += fmt.Sprintf("import p_%s \"shop/%[1]s\"\n", p.name)
		table += fmt.Sprintf("%q: p_%[1]s.Call, ", p.name)
	}
	m.writeGo("main.go", "main", imports+"var programs = map[string]func(int) int{"+table+"}"+mainFunc)
	cmd := exec.CommandContext(m.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", command+".exe", ".")
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GOWORK=off", "GOFLAGS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(m.dir, command+".exe")
}

// A usage is what a run computed and cost.
type usage struct{ Sum, Bytes, Goroutines int64 }

func (m module) run(command string, p program, profile string) (u usage, _ *Profile) {
	name := filepath.Join(m.dir, "profile")
	cmd := exec.CommandContext(m.Context(), command, p.name, fmt.Sprint(p.calls), name, profile)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GOMAXPROCS=2")
	out, err := cmd.CombinedOutput()
	if err != nil || json.Unmarshal(out, &u) != nil {
		m.Fatalf("%s: %v\n%s", p.name, err, out)
	}
	if profile == "none" {
		return u, nil
	}
	return u, must(Open(name))
}

func (p program) text() string {
	return "\n" + p.decls + "\nfunc Run(i int, r io.Reader) int {\n" + p.body + "\n}\n"
}

func (p program) onGoroutines() bool { return p.recipe == goroutineStart || p.recipe == stackGrowth }

// follow does as a finding says.
func (p program) follow(f Finding) string {
	lines := strings.Split(p.text(), "\n")
	marked := func(mark string) func(string) bool {
		return func(line string) bool { return strings.HasSuffix(line, "// "+mark) }
	}
	if done := slices.IndexFunc(lines, marked("done")); done >= 0 {
		lines[done] = f.Release
	} else if f.Release != "" {
		f.Code += "\ndefer func() {\n" + f.Release + "\n}()"
	}
	lines[cmp.Or(slices.IndexFunc(lines, marked("change"))+1, int(f.Line))-1] = f.Code
	return strings.Join(slices.DeleteFunc(lines, marked("drop")), "\n") + f.Declare + "\n"
}

// advice returns the finding that has p's recipe.
func (p program) advice(profiles []*Profile) (Finding, bool) {
	for _, f := range Analyze(profiles, nil).Findings {
		if f.recipe == p.recipe || p.recipe == nil {
			return f, true
		}
	}
	return Finding{}, false
}

// This also fails if a release of Go renames a function that the package looks for.
func TestAdviceSavesWhenItIsFollowed(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and profiles programs")
	}
	m := module{t, t.TempDir()}
	m.write("data", strings.Repeat("x", 64<<10))
	m.require("")
	texts := map[string]string{}
	for _, p := range programs {
		texts[p.name] = p.text()
	}
	command := m.build("before", texts)

	before, profiles := map[string]usage{}, map[string][]*Profile{}
	for _, p := range programs {
		// CPU samples come by chance, so go on until there are enough.
		for found := false; !found && len(profiles[p.name]) < 30; {
			u, profile := m.run(command, p, map[bool]string{false: "allocs", true: "cpu"}[p.onGoroutines()])
			before[p.name], profiles[p.name] = u, append(profiles[p.name], profile)
			_, found = p.advice(profiles[p.name])
			found = found || !p.onGoroutines()
		}
	}

	followed := map[string]map[string]string{"indirect": {}, "direct": {}}
	for use, texts := range followed {
		m.require(map[string]string{"indirect": " // indirect"}[use])
		for _, p := range programs {
			f, found := p.advice(profiles[p.name])
			if texts[p.name] = p.text(); found != (p.recipe != nil) {
				t.Fatalf("%s: got %q", p.name, summary(Analyze(profiles[p.name], nil)))
			} else if !found {
				continue
			}
			if line := strings.Split(p.text(), "\n")[f.Line-1]; !strings.HasSuffix(line, "// here") || f.Advice != p.recipe.how {
				t.Errorf("%s: the line %q gets the advice %q", p.name, line, f.Advice)
			}
			if basin := strings.HasSuffix(f.Pool, "pool"); use == "indirect" && basin || use == "direct" && f.Pool == "sync.Pool" {
				t.Errorf("%s: with an %s requirement of Basin, it says to use %s", p.name, use, f.Pool)
			}
			texts[p.name] = p.follow(f)
		}
	}

	for use, texts := range followed {
		command := m.build(use, texts)
		for _, p := range programs {
			if p.recipe == nil {
				continue
			}
			after, _ := m.run(command, p, "none")
			was := before[p.name]
			t.Logf("%-14s %-8s %+v, then %+v", p.name, use, was, after)
			saved := after.Bytes < was.Bytes/4
			if p.onGoroutines() {
				saved = after.Goroutines < was.Goroutines/4
			}
			if !saved || after.Sum != was.Sum {
				t.Errorf("%s: %+v became %+v with:%s", p.name, was, after, texts[p.name])
			}
		}
	}
}

func TestEveryRecipeHasAProgram(t *testing.T) {
	declared := regexp.MustCompile(`(?m)^\t(\w+) += (&recipe|with[A-Z]|onWorkers)`).FindAllString(string(must(os.ReadFile("recipe.go"))), -1)
	followed := map[*recipe]bool{}
	for _, p := range programs {
		followed[p.recipe] = true
	}
	if delete(followed, nil); len(followed) != len(declared) {
		t.Errorf("%d of the %d recipes are followed", len(followed), len(declared))
	}
}
