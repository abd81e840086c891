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
