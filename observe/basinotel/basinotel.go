package basinotel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/internal/series"
)

// Register makes meter read reg at each collection, so it follows pools that
// are added or removed later, until the result's Unregister is called. After an
// error, nothing is read.
func Register(meter metric.Meter, reg *observe.Registry) (metric.Registration, error) {
	switch {
	case meter == nil:
		return nil, errors.New("basinotel: the meter is nil")
	case reg == nil:
		return nil, errors.New("basinotel: the registry is nil")
	}
	b := builder{meter: meter}
	metrics := series.All()
	recorders := make([]recorder, len(metrics))
	for i, m := range metrics {
		recorders[i] = b.recorder(m)
	}
	if b.err != nil {
		return nil, b.err
	}
	var warn sync.Once
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := reg.Snapshot()
		for i, m := range metrics {
			var points []series.Point
			m.Read(&s, func(p series.Point) { points = append(points, p) })
			if m.Type == series.Histogram && !thin(points) {
				warn.Do(func() {
					slog.Warn("basinotel: too many timed pools for 2,000 series, so their histograms are coarse", "instrument", m.OTel, "pools", len(points))
				})
			}
			for _, p := range points {
				recorders[i](o, p, attributes(p.Labels))
			}
		}
		return nil
	}, b.instruments...)
}

// maxSeries is the SDK's default limit, less the series for what overflows it.
const maxSeries = 1999

// thin removes buckets evenly from the points' histograms until all fit in
// maxSeries. It reports whether a bucket remains for each power of ten.
func thin(points []series.Point) bool {
	room := max(maxSeries/max(len(points), 1)-1, 0) // one is for +Inf
	fine := true
	for _, p := range points {
		all := p.Histogram.Buckets
		if len(all) <= room {
			continue
		}
		stride := (len(all) + room - 1) / max(room, 1)
		p.Histogram.Buckets, fine = nil, room > 0 && stride <= 3
		for i := 0; room > 0 && i < len(all); i += stride {
			p.Histogram.Buckets = append(p.Histogram.Buckets, all[i])
		}
	}
	return fine
}

var keys = [...]attribute.Key{"basin.pool.name", "basin.subpool.path", "basin.subpool.depth"}

func attributes(labels []string) []attribute.KeyValue {
	attrs := make([]attribute.KeyValue, len(labels))
	for i, label := range labels {
		attrs[i] = keys[i].String(label)
	}
	return attrs
}

// A recorder gives a point to the instruments of its metric.
type recorder func(metric.Observer, series.Point, []attribute.KeyValue)

// A builder makes instruments, and keeps the first error.
type builder struct {
	meter       metric.Meter
	instruments []metric.Observable
	err         error
}

func (b *builder) recorder(m series.Metric) recorder {
	switch {
	case m.Type == series.Histogram:
		return b.histogram(m)
	case m.Unit == "s":
		seconds := b.seconds(m.OTel, m.Type, m.Help)
		return func(o metric.Observer, p series.Point, attrs []attribute.KeyValue) {
			o.ObserveFloat64(seconds, p.Value, metric.WithAttributes(attrs...))
		}
	case m.Type == series.Total:
		return whole(b.counter(m.OTel, m.Unit, m.Help))
	}
	level, err := b.meter.Int64ObservableUpDownCounter(m.OTel, metric.WithUnit(m.Unit), metric.WithDescription(m.Help))
	b.keep(m.OTel, level, err)
	return whole(level)
}

func whole(instrument metric.Int64Observable) recorder {
	return func(o metric.Observer, p series.Point, attrs []attribute.KeyValue) {
		if !math.IsInf(p.Value, 1) {
			o.ObserveInt64(instrument, int64(p.Value), metric.WithAttributes(attrs...))
		}
	}
}

func (b *builder) histogram(m series.Metric) recorder {
	count := b.counter(m.OTel+".count", "{duration}", m.Help+" How many were measured.")
	bucket := b.counter(m.OTel+".bucket", "{duration}", m.Help+" How many took at most le seconds.")
	sum := b.seconds(m.OTel+".sum", series.Total, m.Help+" The sum of all.")
	return func(o metric.Observer, p series.Point, attrs []attribute.KeyValue) {
		h := p.Histogram
		o.ObserveInt64(count, int64(h.Count), metric.WithAttributes(attrs...))
		o.ObserveFloat64(sum, h.Seconds, metric.WithAttributes(attrs...))
		upTo := func(seconds float64, n uint64) {
			le := attribute.String("le", strconv.FormatFloat(seconds, 'g', -1, 64))
			o.ObserveInt64(bucket, int64(n), metric.WithAttributes(append(slices.Clip(attrs), le)...))
		}
		for _, b := range h.Buckets {
			upTo(b.Max.Seconds(), b.Count)
		}
		upTo(math.Inf(1), h.Count)
	}
}

func (b *builder) counter(name, unit, help string) metric.Int64Observable {
	c, err := b.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(help))
	b.keep(name, c, err)
	return c
}

func (b *builder) seconds(name string, typ series.Type, help string) metric.Float64Observable {
	if typ == series.Level {
		g, err := b.meter.Float64ObservableGauge(name, metric.WithUnit("s"), metric.WithDescription(help))
		b.keep(name, g, err)
		return g
	}
	c, err := b.meter.Float64ObservableCounter(name, metric.WithUnit("s"), metric.WithDescription(help))
	b.keep(name, c, err)
	return c
}

func (b *builder) keep(name string, instrument metric.Observable, err error) {
	if err != nil && b.err == nil {
		b.err = fmt.Errorf("basinotel: making %s: %w", name, err)
	}
	b.instruments = append(b.instruments, instrument)
}
