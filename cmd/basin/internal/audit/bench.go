package audit

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/cmd/basin/internal/advise"
	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
	"github.com/basin/basin/lab/userbench"
)

// A use is a benchmark that takes values from a pool.
type use struct {
	userbench.Benchmark
	title  string
	weight float64 // bytes taken a second: the more, the likelier the pool pays
}

// benchmarks counts the matching benchmarks, and then times their pools.
func (r *run) benchmarks(ctx context.Context, named []*userbench.Package) error {
	r.file.Ran = fmt.Sprintf("the benchmarks of %s that match %s", r.patterns(), r.Bench)
	r.building()
	binaries, err := r.builder.Benchmarked(ctx, named)
	if err != nil {
		return err
	}
	built := time.Now()
	found, err := userbench.Find(ctx, binaries, r.Bench, r.Args)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return userbench.NoMatch(r.Bench, r.Packages)
	}
	fmt.Fprintf(r.Progress, "Counting %s.\n", present.Count(len(found), "benchmark"))
	if err := r.survey(ctx, found); err != nil {
		return err
	}
	pools := slices.DeleteFunc(r.census.sorted(), func(p *pool) bool { return !r.shows(p) || len(p.uses) == 0 })
	set := &r.file.Settings
	set.Budget = cmp.Or(r.Budget, max(100*time.Second, time.Duration(len(pools))*10*time.Second))
	// Counting slow benchmarks must not leave too little time for any verdict.
	r.time(ctx, pools, time.Now().Add(max(set.Budget-time.Since(built), set.Budget/2)))
	return nil
}

// survey counts each benchmark in a process of its own, which shows who uses
// which pool. The same processes' profiles show what has no pool.
func (r *run) survey(ctx context.Context, found []userbench.Benchmark) error {
	dir, err := r.builder.TempDir()
	if err != nil {
		return err
	}
	each := min(max(4*time.Second/time.Duration(len(found)), 10*time.Millisecond), 200*time.Millisecond)
	titles := userbench.Titles(found)
	var profiles []*advise.Profile
	for i, b := range found {
		path := filepath.Join(dir, fmt.Sprint(i, ".pprof"))
		var ops int64
		var took time.Duration
		tallies, err := r.count(b.Binary, func(env string) (err error) {
			start := time.Now()
			ops, err = b.Run(ctx, each, []string{env}, "-test.memprofile="+path, "-test.memprofilerate=65536")
			took = time.Since(start)
			return err
		})
		if err != nil {
			return err
		}
		for p, t := range tallies {
			const overhead = 64                       // an allocation costs something, however small
			if t.gets > 0 && t.gets >= min(ops, 50) { // fewer are only the set-up's
				p.uses = append(p.uses, use{b, titles[i], float64(t.gets) * float64(t.largest+overhead) / took.Seconds()})
			}
		}
		profile, err := advise.Open(path)
		if err != nil {
			r.file.Warnings = append(r.file.Warnings, titles[i]+" left no profile, so what it could pool is not listed.")
			continue
		}
		profiles = append(profiles, profile)
	}
	r.file.Unpooled = r.unpooled(profiles)
	return nil
}

// unpooled returns what package advise finds in the user's code, other than in
// the benchmarks themselves and in pools that miss.
func (r *run) unpooled(profiles []*advise.Profile) (list []result.Unpooled) {
	if len(profiles) == 0 {
		return nil
	}
	var own []string
	for path, p := range r.census.packages {
		if isOwn(p) {
			own = append(own, path)
		}
	}
	for _, f := range advise.Analyze(profiles, own).Findings {
		if f.Kind != advise.PoolMiss && !strings.HasSuffix(f.File, "_test.go") {
			list = append(list, result.Unpooled{
				Function: f.Function, Position: position(filepath.FromSlash(f.File), int(f.Line)),
				Kind: string(f.Kind), ByteShare: f.ByteShare, Use: f.Pool, Advice: f.Advice,
			})
		}
	}
	return list
}

// The names of the arms.
const off, on = "no pool", "the pool"

const (
	// enough is the number of timings after which a pool that pays gets no more.
	enough = 3
	// leastContest is the time that a later round allows for each contest. With
	// less, a close one only adds another inconclusive line.
	leastContest = 8 * time.Second
)

// time measures the pools in rounds. A round times each pool in the benchmark
// that uses it most, of those that are left. The first is always run.
func (r *run) time(ctx context.Context, pools []*pool, deadline time.Time) {
	for _, p := range pools {
		slices.SortStableFunc(p.uses, func(a, b use) int { return cmp.Compare(b.weight, a.weight) })
	}
	for round := 0; ctx.Err() == nil && len(r.file.Failures) == 0; round++ {
		pools = slices.DeleteFunc(pools, func(p *pool) bool {
			return len(p.uses) == 0 || p.needed != "" || len(p.timings) >= enough && p.verdict() == result.Pays
		})
		left := time.Until(deadline)
		if fit := max(int(left/leastContest), 0); round > 0 && fit < len(pools) {
			// Those not yet known to pay have the most to gain.
			pools = slices.DeleteFunc(pools, func(p *pool) bool { return p.verdict() == result.Pays })
			pools = pools[:min(fit, len(pools))]
		}
		if len(pools) == 0 {
			return
		}
		if slices.ContainsFunc(pools, func(p *pool) bool { return len(p.uses) > 1 }) {
			left -= left / 3 // which the later rounds get
		}
		r.round(ctx, pools, max(left, time.Millisecond))
	}
}

func (r *run) round(ctx context.Context, pools []*pool, budget time.Duration) {
	var contests []turns.Contest
	liveHeap := r.file.Settings.LiveHeap
	for _, p := range pools {
		u := p.uses[0]
		contests = append(contests, turns.Contest{
			Name:  p.name + " in " + u.title,
			About: p.position,
			Arms:  []turns.Arm{u.Arm(off, liveHeap, probe.OffEnv(r.census.offKeys(p, u.Binary))), u.Arm(on, liveHeap)},
		})
	}
	part := result.File{Seed: r.file.Seed, Settings: r.file.Settings}
	part.Settings.Budget = budget
	turns.Run(ctx, &part, contests, r.Progress)

	// Contests begin in order, so an interruption leaves out only the last ones.
	for i, s := range part.Results {
		p := pools[i]
		t := result.Timing{Benchmark: p.uses[0].title, Comparison: present.Main(s)}
		p.timings, p.uses = append(p.timings, t), p.uses[1:]
		if sparesCollector(s) {
			p.spares = t.Benchmark
		}
		// Code that relies on its pool is a finding, and no failure of the audit.
		failed := func(arm string) int {
			return slices.IndexFunc(part.Failures, func(f result.Failure) bool { return f.Trial == s.Name+", "+arm })
		}
		if j := failed(off); j >= 0 && failed(on) < 0 {
			p.needed, part.Failures = t.Benchmark, slices.Delete(part.Failures, j, j+1)
		}
	}
	f := r.file
	f.Compare = cmp.Or(f.Compare, &result.Compare{Results: []result.Scenario{}})
	f.Results = append(f.Results, part.Results...)
	f.Failures = append(f.Failures, part.Failures...)
	f.Warnings = append(f.Warnings, part.Warnings...)
}

// sparesCollector reports whether the pool saves the collector at least a
// twentieth of a processor. With a processor idle, throughput does not show that.
func sparesCollector(s result.Scenario) bool {
	return slices.ContainsFunc(present.Main(s).Changes, func(c result.Change) bool {
		saved := (c.From - c.To) / 1e9 * s.Arms[1].Summary.Throughput
		return c.Of == result.CollectorTime && c.Direction == result.Lower && saved >= 0.05
	})
}
