package afterput

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/basin/basin/lab/cli"
)

// A lineWriter calls line with each line that is written to it.
type lineWriter struct {
	line    func(string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.line(string(w.partial))
		w.partial = w.partial[:0]
	}
}

// An output passes on what go test prints, with the stand-in's races reworded.
type output struct {
	cli.Streams
	blame  func(goOutput []byte) error // says whether a failed build is the patch's fault
	source *source

	// Plain text comes one package after another, and has the key "". With
	// -json, packages interleave.
	streams map[string]*stream

	reported map[string]bool // the mistakes so far
	ran      bool            // some package has a result
	broken   bool            // some package does not build

	// These belong to the goroutine that reads standard error.
	heading string // the line that names a package, until it is known whose fault that is
	blamed  error

	events strings.Builder // the compiler's words, with -json
}

// A stream is the output of one package's tests.
type stream struct {
	held     []line          // what may be a race report
	shown    map[string]bool // the mistakes of the current test
	ours     bool            // a report has been reworded
	ordinary bool            // a report has been passed on
}

// A line is text that a test printed, and the event that carried it, if any.
type line struct {
	text  string
	event string
}

func newOutput(s cli.Streams, blame func([]byte) error, src *source) *output {
	return &output{Streams: s, blame: blame, source: src, streams: make(map[string]*stream), reported: make(map[string]bool)}
}

const fence = "==================\n"

var (
	resultLine = regexp.MustCompile(`^(ok  |FAIL|\?   )\t`)
	brokenLine = regexp.MustCompile(`^FAIL\t.* \[(build|setup) failed\]\n`)
	raceCount  = regexp.MustCompile(`^Found \d+ data race\(s\)\n`)

	raceWords = strings.NewReplacer(
		"race detected during execution of test", "a pool was misused during this test",
		"race detected outside of test execution", "a pool was misused outside any test")
)

// stdout takes one line of go test's standard output.
func (o *output) stdout(text string) {
	l, pkg := line{text: text}, ""
	var e struct{ Action, Package, Output string }
	if strings.HasPrefix(text, `{"`) && json.Unmarshal([]byte(text), &e) == nil && e.Action != "" {
		if e.Action == "build-output" {
			o.events.WriteString(e.Output)
		}
		if e.Action != "output" {
			o.write(text)
			return
		}
		l, pkg = line{e.Output, text}, e.Package
	}
	s := o.streams[pkg]
	if s == nil {
		s = &stream{shown: make(map[string]bool)}
		o.streams[pkg] = s
	}

	switch {
	case resultLine.MatchString(l.text):
		o.release(s) // a report was cut short
		o.ran, o.broken = true, o.broken || brokenLine.MatchString(l.text)
		o.pass(l)
		delete(o.streams, pkg)
	case len(s.held) > 1 && strings.HasSuffix(l.text, fence):
		s.held = append(s.held, l)
		o.reword(s)
	case len(s.held) > 1, len(s.held) == 1 && l.text == "WARNING: DATA RACE\n":
		s.held = append(s.held, l)
	case strings.HasSuffix(l.text, fence): // the test may have left a line unfinished
		o.release(s)
		s.held = append(s.held, l)
	default:
		o.release(s)
		o.passPlain(s, l)
	}
}

// passPlain passes on a line that is no part of a report.
func (o *output) passPlain(s *stream, l line) {
	if strings.Contains(l.text, "--- FAIL") || strings.HasPrefix(l.text, "=== RUN") {
		clear(s.shown)
	}
	switch {
	case !s.ours || s.ordinary:
		o.pass(l)
	case !raceCount.MatchString(l.text):
		o.say(l, raceWords.Replace(l.text))
	}
}

// reword prints the whole report that s holds, in Basin's words if it is the
// stand-in's.
func (o *output) reword(s *stream) {
	var report strings.Builder
	for _, l := range s.held[1 : len(s.held)-1] {
		report.WriteString(l.text)
	}
	f, strays := parseReport(report.String())
	if f == nil {
		s.ordinary = true
		o.release(s)
		return
	}
	first, last := s.held[0], s.held[len(s.held)-1]
	s.held, s.ours = nil, true

	text := strings.TrimSuffix(first.text, fence) + strays + strings.TrimSuffix(last.text, fence)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	// One mistake touches many bytes, and each is a race of its own.
	words, mistake := f.describe(o.source)
	if !o.reported[mistake] {
		text += words
	} else if !s.shown[mistake] {
		text += "basin: the same misuse again, of the Put at " + mistake + "\n"
	}
	o.reported[mistake], s.shown[mistake] = true, true
	for piece := range strings.Lines(text) {
		o.say(first, piece)
	}
}

// release passes on what s holds.
func (o *output) release(s *stream) {
	for _, l := range s.held {
		o.pass(l)
	}
	s.held = nil
}

func (o *output) pass(l line) { o.say(l, l.text) }

// say prints text in the place of l's.
func (o *output) say(l line, text string) {
	switch {
	case l.event == "":
		o.write(text)
	case text == l.text:
		o.write(l.event)
	default:
		var fields struct{ Output json.RawMessage }
		_ = json.Unmarshal([]byte(l.event), &fields) // it has been read before
		quoted, _ := json.Marshal(text)
		o.write(strings.Replace(l.event, `"Output":`+string(fields.Output), `"Output":`+string(quoted), 1))
	}
}

func (o *output) write(text string) { _, _ = io.WriteString(o.Out, text) }

// stderr takes one line of go test's standard error, where the compiler's
// complaints about the patch are of no use to anyone.
func (o *output) stderr(text string) {
	if o.heading != "" && o.blamed == nil {
		o.blamed = o.blame([]byte(o.heading + text))
		text, o.heading = o.heading+text, ""
	} else if strings.HasPrefix(text, "# ") {
		text, o.heading = "", text
	}
	if o.blamed == nil {
		_, _ = io.WriteString(o.Err, text)
	}
}

// flush passes on whatever is still held when go test has ended.
func (o *output) flush() {
	for _, pkg := range slices.Sorted(maps.Keys(o.streams)) {
		o.release(o.streams[pkg])
	}
	if o.blamed == nil {
		_, _ = io.WriteString(o.Err, o.heading)
		o.blamed = o.blame([]byte(o.events.String()))
	}
}

// verdict returns the command's error, given go test's.
func (o *output) verdict(err error) error {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil && len(o.reported) == 0:
		return nil
	case err == nil:
		return cli.ErrReported
	case !exited:
		return err
	case o.blamed != nil:
		return o.blamed
	case o.broken:
		return cli.Usagef("the code does not build")
	case !o.ran && exit.Exited():
		return cli.Usagef("go test ran no tests")
	}
	return cli.ErrReported
}
