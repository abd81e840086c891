//go:build go1.22

// Package child is the side of package turns that runs in a measured process.
//
//	c := child.Connect()
//	// set up
//	for _, ok := c.Next(); ok; _, ok = c.Next() {
//		// work until c.Over()
//		c.Done(ops, elapsed)
//	}
//	// tear down
//	c.Exit("", nil)
//
// Its files may be built into somebody else's test binary. So they import only
// the standard library, and their build lines fix their version of Go.
//
// # Protocol
//
// [Variable] names two inherited pipes, one of commands and one of replies.
// Each message is a line, and times are in nanoseconds. The child speaks first.
//
//	                    hello
//	                    ready [once]
//	warm LENGTH ROUND   done OPS TIMED WALL CPU COLLECTIONS COLLECTOR ALLOCATED GROWN FAULTS GOAL
//	turn LENGTH ROUND   the same
//	age RATE            aged COLLECTION
//	end                 exit JSON
//	dump                (prints its goroutines and exits)
//
// In place of any reply it may say "fail REASON". When the commands close, the
// parent has died, and the child ends itself and whatever it has started.
// Turns allocate nothing, so that they do not count against the work.
package child

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Variable is the environment variable that the parent sets.
const Variable = "BASIN_TURNS"

// Requested reports whether this process was started to be measured.
func Requested() bool { return os.Getenv(Variable) != "" }

// A Turn is a request to work.
type Turn struct {
	Length time.Duration
	Warm   bool // it is not counted; such turns come first
	round  int  // all the turns of a round begin on one processor, except in round 0

	age float64 // if set, this is no turn, but a request to age the heap for that rate
}

// A Conn is the connection to the parent. Only Over is safe for concurrent use.
type Conn struct {
	commands *os.File
	replies  *os.File
	turns    chan Turn
	line     []byte
	ready    bool
	heap     Heap

	// The turn under way.
	start  time.Time
	cpu    time.Duration
	before collections
	faults int64
	bytes  int64        // allocated before it
	peak   int64        // of memory, before it
	due    atomic.Int64 // since start: when Over next looks at the collector
	over   atomic.Bool

	mu        sync.Mutex // guards the rest
	collector collector
	length    time.Duration
	extended  bool   // the turn's length has passed, with a collection under way
	awaited   uint64 // the number of collections that had ended by then
}

// Connect returns the connection, and panics unless [Requested]. From now on the
// process ends when its parent does, and the time allowed for set-up is running.
func Connect() *Conn {
	var in, out uintptr
	if _, err := fmt.Sscan(os.Getenv(Variable), &in, &out); err != nil {
		panic(Variable + " does not name two pipes: " + err.Error())
	}
	os.Unsetenv(Variable)
	adopt(in, out)
	c := &Conn{commands: os.NewFile(in, "commands"), replies: os.NewFile(out, "replies"), turns: make(chan Turn, 1), line: make([]byte, 0, 256)}
	// These allocate what they keep. Amid the work's garbage, that would split its heap.
	c.collector.read()
	c.heap.Read()
	go c.listen(bufio.NewScanner(c.commands))
	c.say("hello")
	return c
}

func (c *Conn) listen(commands *bufio.Scanner) {
	for commands.Scan() {
		verb, rest, _ := bytes.Cut(commands.Bytes(), []byte(" "))
		switch string(verb) {
		case "warm", "turn":
			first, second, _ := bytes.Cut(rest, []byte(" "))
			length, _ := strconv.ParseInt(string(first), 10, 64)
			round, _ := strconv.Atoi(string(second))
			c.turns <- Turn{Length: time.Duration(length), Warm: string(verb) == "warm", round: round}
		case "age":
			rate, _ := strconv.ParseFloat(string(rest), 64)
			c.turns <- Turn{age: rate}
		case "end":
			close(c.turns)
		case "dump":
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			killGroup()
		}
	}
	if !errors.Is(commands.Err(), os.ErrClosed) {
		killGroup()
	}
}

// StopListening ends the connection's goroutine after the last turn, for a
// teardown that looks for leaks. The process no longer ends when its parent does.
func (c *Conn) StopListening() { c.commands.Close() }

func (c *Conn) say(reply string) {
	_, _ = c.replies.WriteString(reply + "\n") // if the parent has gone, listen sees it
}

// Once stands in place of the turns, for work that can be done only once and has
// been. Its figures go into the report.
func (c *Conn) Once() { c.say("ready once") }

// Next blocks until the next turn, and reports false if there are no more.
// The process is frozen only while it is in Next.
func (c *Conn) Next() (Turn, bool) {
	if !c.ready {
		c.ready = true
		c.say("ready")
	}
	t, ok := <-c.turns
	for ; t.age > 0; t, ok = <-c.turns {
		c.say(fmt.Sprint("aged ", int64(c.heap.Age(t.age))))
	}
	if t.round > 0 {
		sit(t.round)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.length, c.extended = t.Length, false
	c.over.Store(false)
	c.due.Store(int64(t.Length))
	c.bytes, c.peak = c.heap.Read()
	c.faults = pageFaults()
	c.before, c.cpu, c.start = c.collector.read(), CPUTime(), time.Now()
	return t, ok
}

const (
	// lookEvery is how often Over looks at a collection that it is waiting for.
	lookEvery = 200 * time.Microsecond
	// patience is how long it waits for one to end.
	patience = time.Second
	// lull is how long it waits for a gap, if one follows another.
	lull = 20 * time.Millisecond
)

// Over reports whether the work should stop: the turn's length has passed, and
// any collection that was under way then has ended. The runtime times its
// collector by the wall clock, so one that spanned a freeze would be charged
// for it, and would pace itself wrongly. Over costs one reading of the clock.
func (c *Conn) Over() bool {
	now := time.Since(c.start)
	if c.over.Load() || int64(now) < c.due.Load() {
		return c.over.Load()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.due.Store(int64(now + lookEvery))
	gc := c.collector.read()
	if !c.extended {
		c.extended, c.awaited = true, gc.ended
	}
	if gc.ended > c.awaited && now > c.length+lull || now > c.length+patience {
		c.collector.rests(gc)
	}
	if !c.collector.busy(gc) {
		c.over.Store(true)
	}
	return c.over.Load()
}

// Resume reports whether a collection has begun since Over became true, and if
// so makes Over false until that has ended too. It serves work that takes a
// while to stop.
func (c *Conn) Resume() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	gc := c.collector.read()
	c.extended, c.awaited = true, gc.ended
	c.over.Store(!c.collector.busy(gc))
	return !c.over.Load()
}

// Memory returns the bytes that the turn has allocated so far, and those by which
// it has raised the process's peak.
func (c *Conn) Memory() (allocated, grown int64) {
	bytes, peak := c.heap.Read()
	return bytes - c.bytes, peak - c.peak
}

// Rewind sets those figures back to earlier ones, after work that was not timed.
func (c *Conn) Rewind(allocated, grown int64) {
	bytes, peak := c.heap.Read()
	c.bytes, c.peak = bytes-allocated, peak-grown
}

// Done ends a turn in which ops operations succeeded, in the time given.
func (c *Conn) Done(ops int64, timed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, cpu, gc := time.Since(c.start), CPUTime()-c.cpu, c.collector.read()
	// The runtime's figure includes any time that the collector went without a processor.
	spent := gc.time - c.before.time
	if cpu > 0 {
		spent = min(spent, cpu)
	}
	allocated, grown := c.Memory()
	c.line = append(c.line[:0], "done"...)
	for _, n := range [...]int64{ops, int64(timed), int64(wall), int64(cpu), int64(gc.ended - c.before.ended), int64(spent), allocated, grown, pageFaults() - c.faults, gc.goal} {
		c.line = strconv.AppendInt(append(c.line, ' '), n, 10)
	}
	c.line = append(c.line, '\n')
	_, _ = c.replies.Write(c.line) // as in say
}

// Exit ends the process. If err is nil, report is empty or a line of JSON with
// any figures that the parent cannot sum from the turns. Otherwise the first
// line of err is why the process failed, and the others join its output.
func (c *Conn) Exit(report string, err error) {
	if err != nil {
		reason, rest, _ := strings.Cut(err.Error(), "\n")
		fmt.Fprintln(os.Stderr, rest)
		c.say("fail " + reason)
	} else {
		c.say("exit " + report)
	}
	// The parent takes it from here. A test binary may forbid a status of 0.
	killGroup()
}
