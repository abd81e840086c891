package advise

import (
	"path"
	"slices"
	"strings"
)

// A place gathers the samples that one change to the program would remove.
type place struct {
	function, file string
	line           int64   // 0 if the place spans the function
	recipe         *recipe // nil if the line allocates by itself: see cost.choose
	name           string  // for the recipe's $T or $pkg
	madeElsewhere  bool    // the recipe has makers, and none was found
}

// at returns the place at f's line.
func at(f frame, r *recipe) place {
	return place{function: f.name, file: f.file, line: f.line, recipe: r}
}

// byCall has the recipes for what a call of the standard library allocates. Where
// the call also allocates what no pool would save, leaves names the functions
// that count, under each release of Go.
var byCall = map[string]struct {
	recipe *recipe
	leaves []string
}{
	"bufio.NewReader":     {recipe: bufioReader},
	"bufio.NewReaderSize": {recipe: bufioReader},
	"bufio.NewWriter":     {recipe: bufioWriter},
	"bufio.NewWriterSize": {recipe: bufioWriter},

	"compress/flate.NewReader": {recipe: flateReader},
	"compress/gzip.NewReader":  {recipe: gzipReader},
	"compress/zlib.NewReader":  {recipe: zlibReader},
	"crypto/hmac.New":          {recipe: keyedHash},
	"encoding/json.Marshal":    {marshal, []string{"encoding/json.Marshal", "bytes.Clone"}},
	"image/png.Encode":         {pngEncoder, []string{"compress/", "bufio.", "image/png."}},

	"io.Copy":            {ioCopy, []string{"io.copyBuffer"}},
	"io.ReadAll":         {readAll, []string{"io.ReadAll"}},
	"io/ioutil.ReadAll":  {readAll, []string{"io.ReadAll"}},
	"os.ReadFile":        {readFile, []string{"os.readFileContents", "os.ReadFile"}},
	"io/ioutil.ReadFile": {readFile, []string{"os.readFileContents", "os.ReadFile"}},

	"regexp.Compile":     {recipe: compiled},
	"regexp.MustCompile": {recipe: compiled},
	"regexp.Match":       {recipe: compiled},
	"regexp.MatchString": {recipe: compiled},
}

// byMethod has the recipes for values that allocate as they are used, by the
// package that allocates and then by the value's own functions.
var byMethod = map[string][]struct {
	prefix string
	recipe *recipe
}{
	"bytes":          {{"bytes.(*Buffer).grow", bytesBuffer}, {"bytes.(*Buffer).Grow", bytesBuffer}},
	"bufio":          {{"bufio.(*Scanner).Scan", scanner}},
	"compress/flate": {{"compress/gzip.(*Writer).", compressor}, {"compress/zlib.(*Writer).", compressor}, {"compress/flate.(*Writer).", flateWriter}, {"compress/flate.NewWriter", flateWriter}},
}

// place returns where an allocation could be saved, or false if no recipe fits it.
func (t *tally) place(s stack) (place, bool) {
	s = s.withoutRuntime()
	if i := slices.IndexFunc(s, func(f frame) bool { return f.role&poolGet != 0 }); i >= 0 {
		// What New allocates is a miss, and only the pool's caller can mend that.
		inNew := s[:i].has(func(f frame) bool {
			return !f.runtime && !f.is("sync.", "sync/", "internal/") && (!isBasin(f.pkg) || f.is(basinModule+"/objpool.Of"))
		})
		if inNew && i+1 < len(s) && s[i+1].own {
			return at(s[i+1], missed), true
		}
		return place{}, false
	}
	if len(s) > 0 && s[0].name == "net/http/httputil.(*ReverseProxy).copyBuffer" {
		// The user set the proxy up, even if only a server calls it.
		if i := slices.IndexFunc(s, func(f frame) bool { return !f.standard }); i >= 0 {
			return at(s[i], reverseProxy), s[i].own
		}
		return at(s[0], reverseProxy), true
	}

	calls, from := s.cut()
	switch {
	case len(from) == 0:
		return place{}, false
	case len(calls) == 0:
		return at(from[0], nil), true
	}
	leaf, entry := calls[0], calls[len(calls)-1]
	if c, ok := byCall[entry.name]; ok && (c.leaves == nil || leaf.is(c.leaves...)) {
		return at(from[0], c.recipe), true
	}
	if entry.is("fmt.Append", "strconv.Append", "slices.Grow", "slices.AppendSeq") && leaf.pkg == entry.pkg {
		return at(from[0], appended), true
	}
	if isBasin(leaf.pkg) {
		i := len(calls) - 1
		for !isBasin(calls[i].pkg) {
			i--
		}
		return at(from[0], missedBytes), calls[i].pkg == basinModule+"/bufpool" && passOn(calls[i+1:])
	}
	for _, m := range byMethod[leaf.pkg] {
		if i := slices.IndexFunc(calls, func(f frame) bool { return f.is(m.prefix) }); i >= 0 {
			return t.whereMade(m.recipe, calls[i:], from)
		}
	}
	return place{}, false
}

// whereMade returns the place that made a value. Calls leads from the value's
// method to the user's frames.
func (t *tally) whereMade(r *recipe, calls, from stack) (place, bool) {
	pkg := calls[0].pkg
	if calls.has(func(f frame) bool { return f.is("encoding/json.(*encodeState).") }) {
		return place{}, false // which has a buffer of its own
	}
	for _, f := range from {
		if !f.own {
			continue
		}
		if line, pooled := t.source.maker(f, pkg, r.makers); pooled {
			return at(frame{f.function, line}, missed), true
		} else if line > 0 {
			p := at(frame{f.function, line}, r)
			p.name = path.Base(pkg)
			return p, true
		}
	}
	p := place{function: from[0].name, file: from[0].file, recipe: r, name: path.Base(pkg), madeElsewhere: true}
	for len(calls) > 0 && calls[0].pkg == pkg {
		calls = calls[1:]
	}
	return p, passOn(calls)
}

// passOn reports whether calls only pass on the reader or writer that they were
// given, so that it is the user's and not a library's own.
func passOn(calls stack) bool {
	return !calls.has(func(f frame) bool {
		return !f.is("io.", "fmt.", "bufio.", "bytes.", "strings.", "os.", "compress/", "archive/tar.", "encoding/json.(*Encoder).")
	})
}

// startedBy returns the user's go statement that s is running, if it is.
func startedBy(s stack) (place, bool) {
	calls, from := s.withoutRuntime().cut()
	if len(from) == 0 || calls.has(func(f frame) bool { return !f.is(goHelpers...) }) {
		return place{}, false
	}
	return at(from[0], goroutineStart), true
}

// goHelpers only run the go statement for their caller.
var goHelpers = []string{"sync.(*WaitGroup).Go", "golang.org/x/sync/errgroup.(*Group).Go"}

// goroutineEntry returns the function that the user started a goroutine in, given
// its whole stack. The frame is empty if the goroutine is not the user's to move.
func goroutineEntry(s stack) frame {
	for _, f := range slices.Backward(s) {
		if f.own {
			return f
		} else if !f.is(goHelpers...) {
			break
		}
	}
	return frame{}
}

// A role is what a function shows about the samples that it is in.
type role uint16

const (
	forcing role = 1 << iota // a collection, which no pool prevents
	collecting
	starting
	exiting
	copyingStack
	poolGet
	allocating
	// These say what is being allocated.
	growingSlice
	growingMap
	makingSlice
	makingOther // a string, an interface, a channel or a small value

	shapes = growingSlice | growingMap | makingSlice | makingOther
)

var roles = map[role][]string{
	forcing: {"runtime.GC"},
	collecting: {"runtime.gcBgMarkWorker", "runtime.gcDrain", "runtime.gcAssistAlloc", "runtime.gcStart", "runtime.gcMarkDone",
		"runtime.wbBufFlush", "runtime.bgsweep", "runtime.bgscavenge", "runtime._GC"},
	starting:     {"runtime.newproc"},
	exiting:      {"runtime.goexit0"},
	copyingStack: {"runtime.copystack"},
	poolGet:      {"sync.(*Pool).Get", basinModule + "/objpool.(*Pool[...]).Get"},
	allocating:   {"runtime.mallocgc", "runtime.newobject"},
	growingSlice: {"runtime.growslice"},
	growingMap:   {"runtime.makemap", "internal/runtime/maps.newarray", "internal/runtime/maps.(*table).rehash"},
	makingSlice:  {"runtime.makeslice"},
	makingOther: {"runtime.rawstring", "runtime.rawbyteslice", "runtime.slicebytetostring", "runtime.convT", "runtime.makechan",
		"runtime.mallocgcTiny"},
}

func roleOf(name string) (r role) {
	if strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/") || strings.HasSuffix(name, ").Get") {
		for one, prefixes := range roles {
			if hasPrefix(name, prefixes) {
				r |= one
			}
		}
	}
	return r
}
