package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/workpool"
)

// A model is what the documentation says that a pool does, one step at a time.
type model struct {
	cfg                      workpool.Config
	paused, closed           bool
	running, queued, blocked []int // task numbers
	stats                    workpool.Stats
}

func (m *model) full() bool {
	size := max(m.cfg.QueueSize, 0)
	if m.paused {
		return len(m.queued) >= size
	}
	return len(m.running)+len(m.queued)-m.cfg.MaxWorkers >= size
}

func (m *model) canStart() bool { return !m.paused && len(m.running) < m.cfg.MaxWorkers }

func (m *model) accept(task int) {
	m.stats.Accepted++
	m.queued = append(m.queued, task)
}

// submit returns the error of a submission, or nil if it is accepted or blocks.
func (m *model) submit(task int, try bool) error {
	switch {
	case m.closed:
		return workpool.ErrClosed
	case !m.full():
		m.accept(task)
	case !try && m.cfg.Overflow == workpool.Block:
		m.blocked = append(m.blocked, task)
	case !try && m.cfg.Overflow == workpool.DropOldest && len(m.queued) > 0:
		m.queued = m.queued[1:]
		m.stats.Dropped++
		m.accept(task)
	default:
		m.stats.Rejected++
		return workpool.ErrFull
	}
	return nil
}

func (m *model) settle() {
	for {
		switch {
		case m.canStart() && len(m.queued) > 0:
			i := 0
			if m.cfg.Order == workpool.LIFO {
				i = len(m.queued) - 1
			}
			m.running = append(m.running, m.queued[i])
			m.queued = slices.Delete(m.queued, i, i+1)
		case len(m.blocked) > 0 && !m.full():
			m.accept(m.blocked[0])
			m.blocked = m.blocked[1:]
		default:
			m.stats.Limit, m.stats.Running = m.cfg.MaxWorkers, len(m.running)
			m.stats.Queued, m.stats.Waiting = len(m.queued), len(m.blocked)
			return
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomConfig returns a valid config with one of the given policies.
func randomConfig(r *rand.Rand, overflows ...workpool.Overflow) workpool.Config {
	cfg := workpool.Config{
		MaxWorkers: 1 + r.IntN(4),
		MinWorkers: r.IntN(2),
		QueueSize:  pick(r, workpool.NoQueue, 1, 2, 5, workpool.Unlimited),
		Overflow:   pick(r, overflows...),
		Order:      pick(r, workpool.FIFO, workpool.FIFO, workpool.LIFO),
		Timings:    r.IntN(4) == 0,
	}
	if cfg.QueueSize == workpool.Unlimited || cfg.QueueSize == workpool.NoQueue && cfg.Overflow == workpool.DropOldest {
		cfg.Overflow = workpool.Block
	}
	return cfg
}

func TestPoolAgreesWithItsModel(t *testing.T) {
	for seed := range scaled(200) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { runModel(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func runModel(t *testing.T, r *rand.Rand) {
	m := &model{cfg: randomConfig(r, workpool.Block, workpool.Reject, workpool.DropOldest)}
	if m.cfg.Overflow == workpool.Block {
		m.cfg.Order = workpool.FIFO // which blocked task LIFO sees in time is not promised
	}
	p := newPool(t, m.cfg)
	var (
		running sync.Map // of task numbers
		endings = map[int]chan bool{}
		cancels = map[int]context.CancelFunc{}
	)
	t.Cleanup(func() {
		for task, ending := range endings {
			close(ending)
			cancels[task]()
		}
	})

	for step := range 150 {
		switch op := r.IntN(100); {
		case op < 45:
			ending := make(chan bool)
			ctx, cancel := context.WithCancel(background)
			endings[step], cancels[step] = ending, cancel
			task := func() {
				running.Store(step, true)
				defer running.Delete(step)
				if <-ending {
					panic("boom")
				}
			}
			try := r.IntN(3) == 0
			want := m.submit(step, try)
			result := inBackground(func() error {
				if try {
					return p.TryGo(task)
				}
				return p.Submit(ctx, func(context.Context) { task() })
			})
			if !slices.Contains(m.blocked, step) {
				if err := <-result; !errors.Is(err, want) {
					t.Fatalf("step %d: submit returned %v, want %v", step, err, want)
				}
			}
		case op < 80 && len(m.running) > 0:
			i, panics := r.IntN(len(m.running)), r.IntN(5) == 0
			endings[m.running[i]] <- panics
			m.running = slices.Delete(m.running, i, i+1)
			if panics {
				m.stats.Panicked++
			} else {
				m.stats.Completed++
			}
		case op < 84 && len(m.blocked) > 0:
			i := r.IntN(len(m.blocked))
			cancels[m.blocked[i]]()
			m.blocked = slices.Delete(m.blocked, i, i+1)
		case op < 91 && !m.closed:
			m.cfg.MaxWorkers = 1 + r.IntN(6)
			must(t, p.Resize(m.cfg.MaxWorkers))
		case op < 94:
			m.paused = !m.closed
			p.Pause()
		case op < 99:
			m.paused = false
			p.Resume()
		default:
			m.closed, m.paused, m.blocked = true, false, nil
			go p.Close()
		}

		m.settle()
		synctest.Wait()
		got := p.Stats()
		got.Workers = 0
		if got != m.stats {
			t.Fatalf("step %d, config %+v:\n got %+v\nwant %+v", step, m.cfg, got, m.stats)
		}
		for task := range endings {
			if _, ok := running.Load(task); ok != slices.Contains(m.running, task) {
				t.Fatalf("step %d: task %d running: %v, want %v", step, task, ok, m.running)
			}
		}
	}
}
