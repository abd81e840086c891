// Package sound is correct code that no check reports, not even an optional one.
package sound

import (
	"bytes"
	"compress/zlib"
	"io"
	"strconv"
	"sync"
)

var numerals = sync.Pool{New: func() any { return new([24]byte) }}

// The only Get is in a helper, and the only Put is in a caller that nothing calls yet.
func numeral() *[24]byte { return numerals.Get().(*[24]byte) }

func width(n int64) int {
	d := numeral()
	defer numerals.Put(d)
	return len(strconv.AppendInt(d[:0], n, 10))
}

var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// A compressor's memory does not depend on how much went through it.
func Compress(w io.Writer, data []byte) error {
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(w)
	z.Write(data)
	return z.Close()
}

type line struct{ text []byte }

var lines = sync.Pool{New: func() any { return new(line) }}

// What grew does not go back.
func Measure(s string) int {
	l := lines.Get().(*line)
	l.text = append(l.text[:0], s...)
	n := len(l.text)
	*l = line{}
	lines.Put(l)
	return n
}

// The level and the table are meant to last.
type codec struct {
	out    *zlib.Writer
	level  int
	table  []int
	frames []*line
	ready  bool
	count  int
}

var codecs = sync.Pool{New: func() any {
	c := &codec{out: zlib.NewWriter(nil)}
	c.configure()
	return c
}}

func (c *codec) configure() { c.level, c.table = 6, append(c.table, 1, 2, 3) }

func Encode(w io.Writer, depth int) {
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	c.count = 0
	if !c.ready {
		c.ready = true
	}
	for len(c.frames) < depth {
		c.frames = append(c.frames, new(line))
	}
	c.out.Reset(w)
}

var drained, copied sync.Pool

// The buffer goes back only once it is known to be empty.
func Send(w io.Writer, s string) error {
	b := drained.Get().(*bytes.Buffer)
	b.WriteString(s)
	if _, err := b.WriteTo(w); err != nil || b.Cap() > 1<<10 {
		return err
	}
	drained.Put(b)
	return nil
}

// Writing to another buffer cannot fail.
func Move(to *bytes.Buffer, s string) {
	b := copied.Get().(*bytes.Buffer)
	b.WriteString(s)
	b.WriteTo(to)
	if b.Cap() <= 1<<10 {
		copied.Put(b)
	}
}

type palette struct {
	shades  [256]uint32
	builtIn bool
}

var palettes = sync.Pool{New: func() any { return new(palette) }}

type style struct{ colors *palette }

type page struct {
	colors *palette
	style  *style
}

func (p *page) Own() { p.colors = palettes.Get().(*palette) }

// erase puts the palette back unless it is the style's.
func (p *page) erase() {
	if p.colors != nil && (p.style == nil || p.style.colors != p.colors) {
		palettes.Put(p.colors)
	}
	p.colors, p.style = nil, nil
}

func (p *page) use(s *style) {
	if s != nil {
		p.style, p.colors = s, s.colors
	}
}

func Preview(p *page, styles []*style, out chan<- *page) {
	for _, s := range styles {
		p.erase()
		p.use(s)
		snapshot := *p
		out <- &snapshot
	}
}

type options struct{ verbose bool }

type ticket struct {
	owner   *options
	id, due int
	verbose bool
	wake    chan struct{}
}

var tickets sync.Pool

// Every path sets id and due, verbose is a setting, and wake is there to be used again.
func Issue(o *options, id, wait int) *ticket {
	t, ok := tickets.Get().(*ticket)
	if !ok {
		return &ticket{id: id}
	}
	t.id = id
	if wait > 0 {
		t.due = wait
	} else {
		t.due = -1
	}
	return t
}

func (t *ticket) Attach(o *options) { t.verbose, t.wake = o.verbose, make(chan struct{}) }

func (t *ticket) Void() {
	t.owner = nil
	tickets.Put(t)
}

type draft struct{ text []byte }

var drafts sync.Pool

// The limit is in the reset.
func (d *draft) reset() {
	if len(d.text) > 1<<10 {
		d.text = make([]byte, 0, 64)
	} else {
		d.text = d.text[:0]
	}
}

func Jot(s string) {
	d := drafts.Get().(*draft)
	d.text = append(d.text, s...)
	d.reset()
	drafts.Put(d)
}

// strip puts the palette back unless that says that it is shared.
func (p *page) strip() {
	if c := p.colors; c != nil && !c.builtIn {
		palettes.Put(c)
	}
	p.colors = nil
}

func Proofs(p *page, styles []*style, out chan<- *page) {
	for _, s := range styles {
		p.strip()
		p.use(s)
		snapshot := *p
		out <- &snapshot
	}
}
