package nest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the model test")
	seeds     = flag.Uint64("seeds", 1500, "how many seeds it tries")
)

func TestRandomScenesKeepTheRules(t *testing.T) {
	for seed := range *seeds {
		play(t, *firstSeed+seed)
	}
}

// In these scenes a bookmark hides a new vacancy from a pool that is over its limit.
func TestRareScenesKeepTheRules(t *testing.T) {
	for _, seed := range []uint64{12941, 16293, 20918, 35683, 51068, 62429, 81815, 83262, 93088, 115397} {
		play(t, seed)
	}
}

// A player does to a world whatever a program could.
type player struct {
	*world
	*rand.Rand
	circles bool // tasks may wait for themselves
	log     []func() string
}

func play(t *testing.T, seed uint64) {
	p := &player{world: &world{t: t}, Rand: rand.New(rand.NewPCG(seed, 0))}
	defer func() {
		if v := recover(); v != nil {
			var log strings.Builder
			for _, line := range p.log {
				fmt.Fprintln(&log, line())
			}
			t.Fatalf("seed %d: %v, after %d events\n%s%s", seed, v, len(p.log), &log, debug.Stack())
		}
	}()
	p.build()
	// Each scene has its own mix of moves, and does without some.
	var moves []func()
	for i, move := range []func(){
		p.submitOne, p.startOne, p.finishOne, p.awaitOwn, p.call,
		p.runOne, p.giveUp, p.awaitBeside, p.awaitRoom, p.dropOne, p.bringOne, p.resizeOne, p.haltOne,
	} {
		if i < 5 {
			moves = append(moves, slices.Repeat([]func(){move}, 1+p.IntN(5))...)
		} else if p.IntN(2) == 0 {
			moves = append(moves, move)
		}
	}
	for range 100 {
		events := len(p.log)
		if pick(p, moves)(); len(p.log) > events && p.IntN(8) > 0 { // one critical section may do several things
			p.settleAndCheck()
		}
	}
	for _, x := range p.waits() {
		if x.task.runs == nil || x.kind != own {
			p.end(x)
		}
	}
	for len(p.started) > 0 {
		p.finish(p.started[len(p.started)-1])
	}
	p.settleAndCheck()
	p.assert(!p.tree.searching(), "an empty tree still searches")
}

func (p *player) build() {
	p.circles = p.IntN(4) == 0
	p.starting = func(s *set) { p.note("  starts the next of", s); p.checkStart(s) }
	p.passing = func(x *wait) { p.note("  passes", x.task); p.checkPass(x) }
	p.newPool(nil, 1+p.IntN(8))
	for range p.IntN(5) {
		p.newPool(p.pools[p.IntN(1+p.IntN(len(p.pools)))], 1+p.IntN(2))
	}
	for _, q := range p.pools[1:] {
		p.note("pool", q.all, "has slots:", q.Max, "under", q.parent.all)
	}
	p.note("the root has slots:", p.pools[0].Max)
	for range 2 + p.IntN(6) {
		if s := p.newSet(pick(p, p.pools)); p.IntN(4) == 0 {
			p.newSet(s.pool).outer = s
			p.newSet(s.pool).outer = s
		}
	}
}

func (p *player) settleAndCheck() {
	p.note("settle")
	p.settle()
	p.check()
}

// note logs an event. A task is named by its address, and a set by that and its pool.
func (p *player) note(words ...any) {
	p.log = append(p.log, func() string {
		for i, word := range words {
			switch v := word.(type) {
			case *task:
				words[i] = fmt.Sprintf("task %p", v)
			case *set:
				if words[i] = fmt.Sprint("p", slices.Index(p.pools, v.pool)); !v.whole() {
					words[i] = fmt.Sprint(words[i], ".", slices.Index(p.sets, v))
				}
			}
		}
		return strings.TrimSpace(fmt.Sprintln(words...))
	})
}

// pick returns one of the values that pass the tests, or the zero T.
func pick[T any](p *player, values []T, tests ...func(T) bool) (v T) {
	for _, ok := range tests {
		values = slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !ok(v) })
	}
	if len(values) > 0 {
		v = values[p.IntN(len(values))]
	}
	return v
}

func unblocked(t *task) bool { return t.blockedIn() == nil }

func (p *player) submitOne() {
	s := pick(p, p.sets)
	p.note("submit", p.submit(s), "to", s)
}

func (p *player) startOne() {
	if t := pick(p, p.pools[0].all.queued, (*task).couldStart); t != nil {
		p.note("start", t)
		p.enter(p.take(t))
		t.pool.Touch()
	}
}

// bringOne starts a callback, or a task under CallerRuns.
func (p *player) bringOne() {
	s := pick(p, p.sets, func(s *set) bool { return s.outer == nil })
	t := p.newTask(s)
	if t.mode = Uncounted; p.IntN(2) == 0 {
		t.mode = Slotless
		t.sets[2] = pick(p, p.sets, func(r *set) bool { return r != s && !r.whole() && r.outer == nil && s.pool.within(r.pool) })
	}
	p.note("enter", p.enter(t), "in", s, "with mode", t.mode)
}

func (p *player) finishOne() {
	if t := pick(p, p.started, unblocked); t != nil {
		p.note("finish", t)
		p.finish(t)
	}
}

func (p *player) dropOne() {
	if t := pick(p, p.pools[0].all.queued); t != nil {
		p.note("drop", t)
		p.gone(p.take(t))
	}
}

// runOne has a task run a guest, which is queued or new.
func (p *player) runOne() {
	host := pick(p, p.started, unblocked, func(t *task) bool { return t.mode == Counted && !t.pool.halted() })
	if host == nil {
		return
	}
	s := pick(p, p.sets, func(s *set) bool {
		return s.pool == host.pool && (s.outer == nil || s.started == 0) && (s.whole() || p.mayAwait(host, s))
	})
	guest, _ := s.next()
	if guest == nil || s.whole() {
		guest = p.newTask(s)
	} else {
		p.take(guest)
	}
	p.note(host, "runs", guest, "of", s)
	p.run(host, guest)
}

// call has a task submit one to a set of its own, and wait for it.
func (p *player) call() {
	if t := pick(p, p.started, unblocked); t != nil {
		s := p.newSet(pick(p, p.pools))
		p.note(t, "calls", p.submit(s), "in", s)
		p.await(t, s, own)
	}
}

func (p *player) awaitOwn()    { p.awaitOne(pick(p, p.started, unblocked), own) }
func (p *player) awaitBeside() { p.awaitOne(pick(p, p.started), beside) }
func (p *player) awaitRoom()   { p.awaitOne(pick(p, p.started), forRoom) }

func (p *player) awaitOne(t *task, k kind) {
	if t == nil {
		return
	}
	lingers := p.IntN(8) == 0
	s := pick(p, p.sets, func(s *set) bool {
		return (lingers || s.started+len(s.queued) > 0) && (k == forRoom || p.mayAwait(t, s))
	})
	if s != nil {
		p.note(t, "awaits", s, [...]string{"itself", "beside it", "for room"}[k])
		p.await(t, s, k).lingers = lingers
	}
}

func (p *player) mayAwait(t *task, s *set) bool {
	has := func(t *task) bool { return slices.Contains(t.within(), s) }
	return p.circles || !has(t) && !slices.ContainsFunc(above(t.within()), func(x *wait) bool { return has(x.task) })
}

func (p *player) giveUp() {
	if x := pick(p, p.waits(), func(x *wait) bool { return x.kind != own || x.task.runs == nil }); x != nil {
		p.note(x.task, "gives up on", x.set)
		p.end(x)
	}
}

func (p *player) resizeOne() {
	q := pick(p, p.pools)
	p.resize(q, 1+p.IntN(4))
	p.note("resize", q.all, "to", q.Max)
}

func (p *player) haltOne() {
	q := pick(p, p.pools, (*pool).halted)
	if q == nil {
		q = pick(p, p.pools)
	}
	p.halt(q, !q.Halted)
	p.note("halted", q.all, q.Halted)
}
