package sweep

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// warnings returns what a reader must know before trusting f's points.
func warnings(f *result.File) []string {
	var list []string
	warn := func(applies func(result.Point) bool, message string) {
		var sizes []string
		for _, p := range f.Points {
			if applies(p) {
				sizes = append(sizes, present.Size(p.Size))
			}
		}
		if len(sizes) > 3 {
			sizes = append(sizes[:2], fmt.Sprintf("and %d more", len(sizes)-2))
		}
		if len(sizes) > 0 {
			list = append(list, fmt.Sprintf("%s (%s).", message, strings.Join(sizes, "; ")))
		}
	}
	behind := func(p result.Point) bool { return p.Behind > max(p.Offered/20, 1) }
	rate := present.Number(f.Settings.Rate)

	warn(func(p result.Point) bool { return behind(p) && p.Blocked < 0.5 },
		"The generator could not reach the rate of "+rate+" a second, so latency includes its own delay")
	warn(func(p result.Point) bool { return behind(p) && p.Blocked >= 0.5 },
		"The pool could not keep up with the rate of "+rate+" a second, so latency would grow with a longer run")
	warn(func(p result.Point) bool {
		return hung(p) || p.Unfinished > 0 && (f.Settings.Load != load.Saturate || f.Settings.Tasks > 0)
	}, "Some requests were unanswered at the end, and count with their wait so far: if they are only slow, raise --grace")
	warn(func(p result.Point) bool { return p.Unsteady && p.Completed > 0 },
		"The queue had not turned over when measuring began, so latency is too low: raise --warmup")
	warn(func(p result.Point) bool { return p.Cold && p.Completed > 0 },
		"The heap was still growing or the speed still changing when measuring began, so the size is not recommended: raise --warmup")
	warn(func(p result.Point) bool { return !p.Little.Holds && p.Completed > 0 },
		"Little's law does not hold, so the run was too short or disturbed, or some tasks never end")
	warn(func(p result.Point) bool {
		return p.Completed >= 200 && slices.ContainsFunc(p.Trials, func(r result.Run) bool { return math.Abs(r.Throughput/p.Throughput-1) > 0.2 })
	}, "Trials differ by over 20%, so the knee is uncertain: use a quieter machine, or more --trials")
	warn(func(p result.Point) bool { return p.Overslept > 0.05 && p.Cores() < 0.75*float64(f.Machine.GOMAXPROCS) },
		"Something else kept the processors busy, so throughput is too low and a knee may be false")
	warn(func(p result.Point) bool {
		steady := f.Settings.Load == load.Constant || f.Settings.Load == load.Poisson
		busy := f.Settings.Rate * p.Service.Mean.Seconds() / float64(p.Workers)
		return steady && f.Recommended != nil && *f.Recommended == p.Size && busy > 0.9
	}, "The recommended workers are over 90% busy, so a longer run or a burst would wait longer: for headroom, sweep at a quarter more --rate")
	partly := func(p result.Point) bool { return p.Errors > 0 && p.Completed > 0 }
	if i := slices.IndexFunc(f.Points, partly); i >= 0 {
		warn(partly, fmt.Sprintf("Some requests failed, the first with %q", f.Points[i].FirstError))
	}
	if losses := present.Losses(f); losses != "" {
		list = append(list, losses)
	}
	if f.Settings.Load == load.Replay && f.Settings.P99 == 0 && f.Recommended != nil {
		list = append(list, "The knee only keeps up with the recording on average: give --p99 to size the pool for its bursts.")
	}
	if f.Knee != nil && *f.Knee > 1 && *f.Knee == f.Points[0].Workers {
		list = append(list, "The knee is the fewest workers that were tried, so fewer still may do.")
	}
	return list
}
