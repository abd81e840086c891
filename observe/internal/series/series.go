// Package series lists the metrics that basinprom and basinotel export, so that
// the two cannot drift apart.
package series

import (
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/basin/basin/observe"
)

// A Type says how a metric's values behave.
type Type int

// The types of metric.
const (
	Level     Type = iota // goes up and down
	Total                 // only grows
	Histogram             // of durations
)

// A Metric is one quantity that every pool of some kind has.
type Metric struct {
	Prom string // its name in Prometheus
	OTel string // its name in OpenTelemetry
	Unit string // in UCUM, for OpenTelemetry
	Type Type
	Help string
	// Sub means that it describes sub-pools. They have metrics of their own
	// because their parents' include them, and a sum would count them twice.
	Sub bool
	// Read yields its value in each pool.
	Read func(s *observe.Snapshot, yield func(Point))
}

// A Point is the value of a metric in one pool.
type Point struct {
	// Labels holds the pool's name and, for a sub-pool, its path and depth.
	Labels    []string
	Value     float64            // +Inf for a limit that is not there
	Histogram *observe.Histogram // instead of Value
}

// All returns every metric. The caller must not change them.
var All = sync.OnceValue(all)

func all() []Metric {
	return slices.Concat(
		metrics("workpool", slices.Concat(workFields, rootFields), func(s *observe.Snapshot, yield func(observe.Work, ...string)) {
			for _, p := range s.WorkPools {
				yield(p.Work, p.Name)
			}
		}),
		metrics("subpool", workFields, func(s *observe.Snapshot, yield func(observe.Work, ...string)) {
			for _, p := range s.WorkPools {
				for _, sub := range p.Subs {
					yield(sub.Work, p.Name, sub.Path, strconv.Itoa(sub.Depth))
				}
			}
		}),
		metrics("batcher", batcherFields, func(s *observe.Snapshot, yield func(observe.Batcher, ...string)) {
			for _, b := range s.Batchers {
				yield(b, b.Name)
			}
		}),
		metrics("dispatch", queueFields, func(s *observe.Snapshot, yield func(observe.Queue, ...string)) {
			for _, q := range s.Queues {
				yield(q, q.Name)
			}
		}),
		metrics("connpool", connFields, func(s *observe.Snapshot, yield func(observe.ConnPool, ...string)) {
			for _, p := range s.ConnPools {
				yield(p, p.Name)
			}
		}),
		metrics("objpool", objFields, func(s *observe.Snapshot, yield func(observe.ObjPool, ...string)) {
			for _, p := range s.ObjPools {
				yield(p, p.Name)
			}
		}),
		metrics("bufpool", bufFields, func(s *observe.Snapshot, yield func(observe.BufPool, ...string)) {
			for _, p := range s.BufPools {
				yield(p, p.Name)
			}
		}),
	)
}

// A field is a metric of the pools that P describes, without its prefix.
type field[P any] struct {
	prom, otel, unit string
	typ              Type
	help             string
	get              func(P) (Point, bool)
}

func metrics[P any](kind string, fields []field[P], pools func(*observe.Snapshot, func(P, ...string))) []Metric {
	var all []Metric
	for _, f := range fields {
		all = append(all, Metric{
			Prom: "basin_" + kind + "_" + f.prom,
			OTel: "basin." + kind + "." + f.otel,
			Unit: f.unit,
			Type: f.typ,
			Help: f.help,
			Sub:  kind == "subpool",
			Read: func(s *observe.Snapshot, yield func(Point)) {
				pools(s, func(pool P, labels ...string) {
					if p, ok := f.get(pool); ok {
						p.Labels = labels
						yield(p)
					}
				})
			},
		})
	}
	return all
}

func level[P any](prom, otel, unit, help string, get func(P) int) field[P] {
	return field[P]{prom, otel, unit, Level, help, func(p P) (Point, bool) {
		n := get(p)
		if n == math.MaxInt {
			return Point{Value: math.Inf(1)}, true
		}
		return Point{Value: float64(n)}, true
	}}
}

func seconds[P any](prom, otel, help string, get func(P) time.Duration) field[P] {
	return field[P]{prom, otel, "s", Level, help, func(p P) (Point, bool) { return Point{Value: get(p).Seconds()}, true }}
}

// when returns f for only the pools that know its value. A zero in its place
// would pass for a measurement, and could raise an alert.
func (f field[P]) when(known func(P) bool) field[P] {
	get := f.get
	f.get = func(p P) (Point, bool) {
		point, ok := get(p)
		return point, ok && known(p)
	}
	return f
}

func flag[P any](name, help string, get func(P) bool) field[P] {
	return level(name, name, "{pool}", help, func(p P) int {
		if get(p) {
			return 1
		}
		return 0
	})
}

func total[P any, N uint64 | float64](prom, otel, unit, help string, get func(P) N) field[P] {
	return field[P]{prom, otel, unit, Total, help, func(p P) (Point, bool) { return Point{Value: float64(get(p))}, true }}
}

func histogram[P any](prom, otel, help string, get func(P) *observe.Histogram) field[P] {
	return field[P]{prom, otel, "s", Histogram, help, func(p P) (Point, bool) {
		h := get(p)
		return Point{Histogram: h}, h != nil
	}}
}
