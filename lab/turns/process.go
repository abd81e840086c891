package turns

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/result"
)

// A process is a running arm. It leads a process group, so that Ctrl-C reaches
// only the parent, and whatever it starts is frozen and ended with it.
type process struct {
	cmd      *exec.Cmd
	timeout  time.Duration // how far any stage may overrun
	commands *os.File
	replies  chan string   // closed when it can say no more
	gone     chan struct{} // closed when it has exited; nil if it never started
	output   excerpt
	frozen   bool
	done     bool  // it did its work once, during its set-up
	err      error // why it failed
}

func spawn(ctx context.Context, a Arm, timeout time.Duration) runner {
	p := &process{cmd: a.Command(), timeout: timeout}
	if p.err = ctx.Err(); p.err == nil {
		p.err = p.start()
	}
	p.await(ctx, "hello", "starting", 3*timeout)
	p.done = p.await(ctx, "ready", "Setup", 0) == "once"
	return p
}

func (p *process) start() error {
	in, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer in.Close()
	replies, out, err := os.Pipe()
	if err != nil {
		return errors.Join(err, commands.Close())
	}
	defer out.Close()

	p.cmd.Env = append(p.cmd.Environ(), child.Variable+"="+isolate(p.cmd, in, out))
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.WaitDelay = 200 * time.Millisecond // for a process of its own that holds its output open
	if err := p.cmd.Start(); err != nil {
		return errors.Join(err, commands.Close(), replies.Close())
	}
	p.commands, p.replies, p.gone = commands, make(chan string, 4), make(chan struct{})
	go func() {
		defer close(p.replies)
		defer replies.Close()
		for r := bufio.NewReader(replies); ; {
			line, err := r.ReadString('\n')
			if err != nil {
				return
			}
			p.replies <- line[:len(line)-1] // there is room for all that it can say unasked
		}
	}()
	go func() {
		defer close(p.gone)
		_ = p.cmd.Wait() // ProcessState says how it went
		kill(p.cmd.Process)
	}()
	return nil
}

// await returns the rest of the next reply, which must begin with verb. If there
// is none in the time planned and the timeout, the process fails.
func (p *process) await(ctx context.Context, verb, stage string, planned time.Duration) string {
	if p.err != nil {
		return ""
	}
	// Time is counted in ticks, of which a suspended parent misses all but one.
	// So being suspended does not make an arm look hung.
	period := max(p.timeout/20, time.Millisecond)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for left := planned + p.timeout; left > 0; left -= period {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			p.fail(ctx.Err(), 0)
			return ""
		case reply, ok := <-p.replies:
			got, rest, _ := strings.Cut(reply, " ")
			switch {
			case got == verb:
				return rest
			case got == "fail":
				p.fail(errors.New(rest), 0)
			case ok:
				p.fail(fmt.Errorf("said %.40q in place of %q", reply, verb), 0)
			default:
				p.fail(errors.New("exited before it had a result"), p.timeout)
				if state := p.cmd.ProcessState; !state.Success() {
					p.err = fmt.Errorf("crashed: %v", state)
				}
			}
			return ""
		}
	}
	p.send("dump")
	p.fail(fmt.Errorf("hung: %s overran by %v (see --timeout)", stage, p.timeout), 2*time.Second)
	return ""
}

// fail records why the process failed, and ends it if it does not end by itself
// within grace.
func (p *process) fail(err error, grace time.Duration) {
	p.err = err
	select {
	case <-p.gone:
	case <-time.After(grace):
	}
	p.stop()
}

func (p *process) stop() {
	if p.alive() {
		kill(p.cmd.Process)
		<-p.gone
	}
	p.commands.Close()
}

// alive reports whether the process is there to take a signal. Once it has gone,
// its number may be another's.
func (p *process) alive() bool {
	select {
	case <-p.gone:
		return false
	default:
		return p.gone != nil
	}
}

func (p *process) send(command string) {
	if !p.alive() {
		return
	}
	_, _ = p.commands.WriteString(command + "\n") // if it has died, await says how
	if p.frozen {
		p.frozen = false
		thaw(p.cmd.Process)
	}
}

func (p *process) freeze() {
	if p.alive() {
		p.frozen = true
		freeze(p.cmd.Process)
	}
}

func (p *process) failed() bool { return p.err != nil }

func (p *process) once() bool { return p.done }

func (p *process) warm(ctx context.Context, length time.Duration) tally {
	return p.turn(ctx, "warm", length, 0)
}

func (p *process) age(ctx context.Context, rate float64) (collection time.Duration) {
	p.send(fmt.Sprint("age ", rate))
	// Gigabytes take many seconds to touch.
	_, _ = fmt.Sscan(p.await(ctx, "aged", "growing the heap", 5*p.timeout), &collection) // or it has failed
	return collection
}

func (p *process) probe(ctx context.Context, length time.Duration) (t tally, held time.Duration) {
	if !p.failed() {
		held = runDelay(p.cmd.Process, func() { t = p.warm(ctx, length) })
	}
	return t, held
}

func (p *process) work(ctx context.Context, length time.Duration, round int) tally {
	return p.turn(ctx, "turn", length, round)
}

func (p *process) turn(ctx context.Context, verb string, length time.Duration, round int) (t tally) {
	p.send(fmt.Sprintf("%s %d %d", verb, length, round))
	if figures := p.await(ctx, "done", "the work", length); p.err == nil {
		if _, err := fmt.Sscan(figures, &t.ops, &t.timed, &t.wall, &t.cpu, &t.collections, &t.collector, &t.allocated, &t.grown, &t.faults, &t.goal); err != nil {
			p.fail(fmt.Errorf("its figures are unreadable: %w", err), 0)
		}
	}
	return t
}

func (p *process) finish(ctx context.Context) ([]byte, *result.Failure) {
	p.send("end")
	report := p.await(ctx, "exit", "Teardown", 0)
	p.stop()
	if p.err != nil {
		return nil, &result.Failure{Reason: p.err.Error(), Output: p.output.String()}
	}
	return []byte(report), nil
}
