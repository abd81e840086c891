package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

const (
	jobWorkers = 16
	retryDelay = 100 * time.Microsecond
)

var (
	jobsAtOnce  = jobCount(10_000)
	manyKeys    = jobCount(100_000)
	backlogJobs = jobCount(1_000_000)
)

// jobCount returns n, or a hundredth of it to the tests, which only check that each arm runs.
func jobCount(n int) int {
	if testing.Testing() {
		return n / 100
	}
	return n
}

var errJob = errors.New("the job failed")

type jobConfig = dispatch.Config[int]

// named returns a function that gives jobs n names in turn.
func named(n int) func(int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("key-", i)
	}
	return func(job int) string { return names[job%n] }
}

// byKeys configures 10 tenants, and so many keys that each have an order and a limit.
func byKeys(keys int) jobConfig {
	key := named(keys)
	return jobConfig{Tenant: named(10), Order: key, Limits: []dispatch.Limit[int]{{Key: key, MaxRunning: 4}}}
}

// A jobRig is a queue whose jobs are numbered from 0, and are empty unless its Run is set.
type jobRig struct {
	*dispatch.Queue[int]
	pool *workpool.Pool
	done sync.WaitGroup
	next int
}

func newJobRig(cfg jobConfig) *jobRig {
	r := &jobRig{pool: newWorkpool(jobWorkers)}
	if cfg.Run == nil {
		cfg.Run = func(context.Context, int) error { return nil }
	}
	cfg.OnDone = func(int, error) { r.done.Done() }
	r.Queue = harness.Must(dispatch.New(r.pool, cfg))
	return r
}

// add adds the next n jobs, one at a time.
func (r *jobRig) add(ctx context.Context, n int) {
	r.done.Add(n)
	for range n {
		harness.Check(r.Add(ctx, r.next))
		r.next++
	}
}

// jobArm times adding so many jobs at a time, and waiting for them.
func jobArm(name string, atOnce int, config func() jobConfig) harness.Arm {
	return harness.Arm{Name: name, Run: func(b *harness.B) {
		r := newJobRig(config())
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		b.Time(func(n int) {
			for range n {
				r.add(ctx, atOnce)
				r.done.Wait()
			}
		})
	}}
}

// workqueueArm is jobArm for client-go's queue, which has no metrics unless it has a name.
// Its jobs all differ, or it would merge them. run reports whether a job is done.
func workqueueArm[Q workqueue.TypedInterface[int]](atOnce int, open func() Q, run func(Q, int) bool) harness.Arm {
	return harness.Arm{Name: "client-go", Run: func(b *harness.B) {
		q := open()
		var done sync.WaitGroup
		for range jobWorkers {
			go func() {
				for {
					job, _ := q.Get()
					finished := run(q, job)
					if q.Done(job); finished {
						done.Done()
					}
				}
			}()
		}
		next := 0
		b.Time(func(n int) {
			for range n {
				done.Add(atOnce)
				for range atOnce {
					q.Add(next)
					next++
				}
				done.Wait()
			}
		})
	}}
}

func plainWorkqueue(atOnce int) harness.Arm {
	return workqueueArm(atOnce, workqueue.NewTyped[int], func(*workqueue.Typed[int], int) bool { return true })
}

// blockedArm times jobs of 100 keys, while so many other keys each have two that cannot start.
func blockedArm(name string, blocked int) harness.Arm {
	return harness.Arm{Name: name, Run: func(b *harness.B) {
		healthy, stuck := named(100), named(100+blocked)
		key := func(job int) string {
			if job < 0 {
				return stuck(100 + -job%blocked)
			}
			return healthy(job)
		}
		hangs := func(job int) bool { return job < 0 && job%2 == 0 }
		host := func(job int) string {
			if hangs(job) {
				return "hung"
			}
			return key(job)
		}
		r := newJobRig(jobConfig{
			Run: func(_ context.Context, job int) error {
				if hangs(job) {
					select {}
				} else if job < 0 {
					return dispatch.RetryAfter(time.Hour, errJob)
				}
				return nil
			},
			Tenant: func(job int) string { return healthy(max(job, -job) % 10) },
			Order:  key, Limits: []dispatch.Limit[int]{{Key: key, MaxRunning: 4}, {Key: host, MaxRunning: 4}},
			Retry: dispatch.Retry{Attempts: 2}, MaxPending: workpool.Unlimited,
		})
		for job := range 2 * blocked {
			harness.Check(r.TryAdd(-1 - job))
		}
		for r.Stats().ForRetry < blocked/2 {
			time.Sleep(time.Millisecond)
		}
		b.Time(func(n int) {
			for range n {
				r.add(context.Background(), jobsAtOnce)
				r.done.Wait()
			}
		})
	}}
}

// backlogArm times adding a backlog to a paused pool, with a key for every ten jobs, and
// then getting rid of it.
func backlogArm(name string, jobs int, end func(*jobRig)) harness.Arm {
	return harness.Arm{Name: name, Run: func(b *harness.B) {
		cfg := byKeys(jobs / 10)
		cfg.MaxPending = workpool.Unlimited
		b.Once(func() {
			for range backlogJobs / jobs {
				r := newJobRig(cfg)
				r.pool.Pause()
				r.add(context.Background(), jobs)
				end(r)
				harness.Check(errors.Join(r.Close(), r.pool.Close()))
			}
		})
	}}
}

// callArm times a queue that gets its jobs, in hundreds, from add.
func callArm(name string, add func(q *jobRig, hundred []int)) harness.Arm {
	return harness.Arm{Name: name, Run: func(b *harness.B) {
		r, hundred := newJobRig(jobConfig{MaxPending: 2 * jobsAtOnce}), make([]int, 100)
		b.Time(func(n int) {
			for range n {
				r.done.Add(jobsAtOnce)
				for range jobsAtOnce / len(hundred) {
					add(r, hundred)
				}
				r.done.Wait()
			}
		})
	}}
}

func init() {
	plain := func() jobConfig { return jobConfig{} }
	keyed := func(keys int) func() jobConfig { return func() jobConfig { return byKeys(keys) } }
	resume := func(r *jobRig) { r.pool.Resume() }
	register(
		harness.Workload{
			Name:  "Jobs",
			About: "One goroutine adds 10,000 empty jobs for 16 workers, and waits for them. Basin adds them with Add, with TryAdd, or 100 to a call.",
			Unit:  "job", Ops: jobsAtOnce,
			Arms: []harness.Arm{
				jobArm(harness.Basin, jobsAtOnce, plain),
				callArm("basin TryAdd", func(r *jobRig, jobs []int) {
					for _, job := range jobs {
						harness.Check(r.TryAdd(job))
					}
				}),
				callArm("basin by 100", func(r *jobRig, jobs []int) { harness.Check(r.Add(context.Background(), jobs...)) }),
				plainWorkqueue(jobsAtOnce),
			},
			Targets: []harness.Target{harness.Beats(harness.Time, 2)},
		},
		harness.Workload{
			Name:  "JobsKeyed",
			About: "The same, but Basin's jobs have 10 tenants, and 100 or 100,000 keys that each have an order and a limit. client-go's have none.",
			Unit:  "job", Ops: jobsAtOnce,
			Arms: []harness.Arm{
				jobArm(harness.Basin, jobsAtOnce, keyed(100)),
				jobArm("basin 100,000 keys", jobsAtOnce, keyed(manyKeys)),
				plainWorkqueue(jobsAtOnce),
			},
			Targets: []harness.Target{harness.Beats(harness.Time, 1), harness.Beats(harness.Time, 1).For("basin 100,000 keys")},
		},
		harness.Workload{
			Name:  "JobsBlocked",
			About: "Jobs of 100 keys, under two limits, while 100 or 100,000 other keys wait for a retry or for a hung host.",
			Unit:  "job", Ops: jobsAtOnce,
			Arms: []harness.Arm{blockedArm(harness.Basin, 100), blockedArm("basin 100,000 blocked", manyKeys)},
		},
		harness.Workload{
			Name:  "JobsOneByOne",
			About: "One goroutine adds an empty job, and waits for it.",
			Unit:  "job",
			Arms:  []harness.Arm{jobArm(harness.Basin, 1, plain), plainWorkqueue(1)},
		},
		harness.Workload{
			Name:  "JobsRetried",
			About: "As Jobs, but each job fails once, and is tried again after 100 µs.",
			Unit:  "job", Ops: jobsAtOnce,
			Arms: []harness.Arm{
				jobArm(harness.Basin, jobsAtOnce, func() jobConfig {
					return jobConfig{Retry: dispatch.Retry{Attempts: 2, MaxDelay: retryDelay}, Run: func(ctx context.Context, _ int) error {
						if dispatch.Attempt(ctx) == 1 {
							return errJob
						}
						return nil
					}}
				}),
				workqueueArm(jobsAtOnce, func() workqueue.TypedRateLimitingInterface[int] {
					return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[int](retryDelay, retryDelay))
				}, func(q workqueue.TypedRateLimitingInterface[int], job int) bool {
					if q.NumRequeues(job) == 0 {
						q.AddRateLimited(job)
						return false
					}
					q.Forget(job)
					return true
				}),
			},
			Targets: []harness.Target{harness.Beats(harness.Time, 1)},
		},
		harness.Workload{
			Name:  "JobsBacklog",
			About: "A new queue is given a million jobs of 100,000 keys before any may run, and is closed, or shut down at once. Or 100 queues are given a hundredth each.",
			Unit:  "job", Ops: backlogJobs, Peak: true,
			Arms: []harness.Arm{
				backlogArm(harness.Basin, backlogJobs, resume),
				backlogArm("basin hundredths", backlogJobs/100, resume),
				backlogArm("basin Shutdown", backlogJobs, func(r *jobRig) {
					expired, cancel := context.WithCancel(context.Background())
					cancel()
					_ = r.Shutdown(expired) // fails, as it is meant to
				}),
			},
		},
		harness.Workload{
			Name:  "JobsStats",
			About: "Stats of a queue that holds a job for each of 100,000 keys.",
			Unit:  "call",
			Arms: []harness.Arm{{Name: harness.Basin, Run: func(b *harness.B) {
				cfg := byKeys(manyKeys)
				cfg.MaxPending = workpool.Unlimited
				r := newJobRig(cfg)
				r.pool.Pause()
				r.add(context.Background(), manyKeys)
				b.Time(func(n int) {
					for range n {
						r.Stats()
					}
				})
			}}},
		},
	)
}
