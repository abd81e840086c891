// Package basinprom exports the pools of an [observe.Registry] to Prometheus.
//
// Metrics are named basin_workpool_*, basin_connpool_*, basin_objpool_* and
// basin_bufpool_*, with the label "pool". A workpool's include its sub-pools,
// which are broken out in basin_subpool_*, with the further labels "subpool"
// and "depth". A limit of Unlimited is +Inf.
//
// This package's directory also holds alert rules, alerts.yml, and a Grafana
// dashboard, dashboard.json.
//
// # Metrics
//
// These have the prefix "basin_workpool_". Beside each is the field of
// [observe.Work] that it reports:
//
//	tasks_limit                Limit
//	tasks_running              Running
//	tasks_queued               Queued
//	submitters_waiting         Waiting
//	tasks_accepted_total       Accepted
//	tasks_rejected_total       Rejected
//	tasks_completed_total      Completed
//	tasks_panicked_total       Panicked
//	tasks_dropped_total        Dropped
//	tasks_timed_out_total      TimedOut
//	paused                     Paused
//	closed                     Closed
//	task_wait_seconds          Wait, a histogram
//	task_run_seconds           Run, a histogram
//	workers                    Workers, not for sub-pools
//
// With the prefix "basin_connpool_", from [observe.ConnPool]:
//
//	closed                     Closed
//	connections_limit          Limit
//	connections_open           Open
//	connections_idle           Idle
//	connections_in_use         InUse
//	callers_waiting            Waiting
//	leases_total               Acquired
//	waits_total                Waited
//	waited_seconds_total       WaitTime
//	timeouts_total             Timeouts
//	dials_total                Dialed
//	dial_errors_total          DialErrors
//	connections_retired_total  Retired
//	refusals_total             Refused
//	discards_total             Discarded
//	keys                       Keys
//	lease_wait_seconds         Wait, a histogram
//	lease_hold_seconds         Hold, a histogram
//
// With the prefix "basin_objpool_", from [observe.ObjPool]:
//
//	gets_total                 Gets
//	misses_total               Misses
//	puts_total                 Puts
//	drops_total                Dropped
//	objects_idle               Idle
//
// With the prefix "basin_bufpool_", from [observe.BufPool]:
//
//	gets_total                 Gets
//	misses_total               Misses
//	puts_total                 Puts
//	drops_total                Dropped
//	buffers_idle               Idle
//	retained_bytes             RetainedBytes
package basinprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/internal/series"
)

// NewCollector returns a collector that reads reg at each scrape, so it follows
// pools that are added or removed later. It panics if reg is nil.
//
// The sub-pools of one workpool get at most 5,000 series, which is enough for
// 357 of them, or for 71 with Timings. Places go to those that come first, the
// shallowest before the rest, and a place is held for an hour after its sub-pool
// has closed. So sub-pools that come and go cannot flood Prometheus either. Those
// left out still count in the pools above them, and in subpools_omitted.
func NewCollector(reg *observe.Registry) prometheus.Collector { return NewCollectorSize(reg, 5000) }

// NewCollectorSize is like [NewCollector], but gives the sub-pools of each
// workpool at most maxSeries series. It panics if that is negative.
func NewCollectorSize(reg *observe.Registry, maxSeries int) prometheus.Collector {
	if reg == nil {
		panic("basinprom: the registry is nil")
	}
	if maxSeries < 0 {
		panic("basinprom: maxSeries is negative")
	}
	c := &collector{reg: reg, places: places{maxSeries: maxSeries}}
	for _, m := range series.All() {
		labels := []string{"pool"}
		if m.Sub {
			labels = append(labels, "subpool", "depth")
		}
		c.families = append(c.families, family{m, prometheus.NewDesc(m.Prom, m.Help, labels, nil)})
	}
	return c
}

type collector struct {
	reg      *observe.Registry
	families []family
	places   places
}

var omitted = prometheus.NewDesc("basin_workpool_subpools_omitted",
	"Sub-pools that have no series of their own, to keep within the collector's bound.", []string{"pool"}, nil)

type family struct {
	series.Metric
	desc *prometheus.Desc
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, f := range c.families {
		ch <- f.desc
	}
	ch <- omitted
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	s := c.reg.Snapshot()
	for i, p := range s.WorkPools {
		s.WorkPools[i].Subs = c.places.admit(p, s.Time)
		ch <- prometheus.MustNewConstMetric(omitted, prometheus.GaugeValue, float64(len(p.Subs)-len(s.WorkPools[i].Subs)), p.Name)
	}
	c.places.expire(s.Time)
	for _, f := range c.families {
		f.Read(&s, func(p series.Point) {
			m, err := f.metric(p)
			if err != nil {
				m = prometheus.NewInvalidMetric(f.desc, err)
			}
			ch <- m
		})
	}
}

func (f family) metric(p series.Point) (prometheus.Metric, error) {
	switch f.Type {
	case series.Level:
		return prometheus.NewConstMetric(f.desc, prometheus.GaugeValue, p.Value, p.Labels...)
	case series.Total:
		return prometheus.NewConstMetric(f.desc, prometheus.CounterValue, p.Value, p.Labels...)
	}
	h := p.Histogram
	buckets := make(map[float64]uint64, len(h.Buckets))
	for _, b := range h.Buckets {
		buckets[b.Max.Seconds()] = b.Count
	}
	return prometheus.NewConstHistogram(f.desc, h.Count, h.Seconds, buckets, p.Labels...)
}
