package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/basinotel"
	"github.com/basin/basin/workpool"
)

// collect returns a line for each data point: its name, unit, type, attributes
// and value.
func collect(t *testing.T, reader sdkmetric.Reader) (lines []string) {
	var data metricdata.ResourceMetrics
	must(t, reader.Collect(t.Context(), &data))
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch sum := m.Data.(type) {
			case metricdata.Sum[int64]:
				lines = append(lines, describe(m, sum)...)
			case metricdata.Sum[float64]:
				lines = append(lines, describe(m, sum)...)
			case metricdata.Gauge[float64]:
				lines = append(lines, fmt.Sprint(m.Name, " ", m.Unit, " gauge ", sum.DataPoints[0].Value))
			default:
				t.Errorf("%s is a %T", m.Name, sum)
			}
		}
	}
	return lines
}

func describe[N int64 | float64](m metricdata.Metrics, sum metricdata.Sum[N]) (lines []string) {
	kind := "updown"
	if sum.IsMonotonic {
		kind = "counter"
	}
	for _, p := range sum.DataPoints {
		fields := []string{m.Name, m.Unit, kind}
		for _, a := range p.Attributes.ToSlice() {
			fields = append(fields, fmt.Sprintf("%s=%s", a.Key, a.Value.AsString()))
		}
		lines = append(lines, fmt.Sprint(strings.Join(fields, " "), " ", p.Value))
	}
	return lines
}

func TestOpenTelemetryCollectsEveryKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reg observe.Registry
		reader := sdkmetric.NewManualReader()
		registration, err := basinotel.Register(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test"), &reg)
		must(t, err)

		work := workPool(t, workpool.Config{MaxWorkers: workpool.Unlimited, Timings: true, StuckAfter: time.Minute})
		for range 2 {
			must(t, subPool(t, work, "s").Go(func() { time.Sleep(2 * time.Second) }))
		}
		conns, err := connpool.New(connpool.Config[int]{MaxOpen: 3, Dial: func(context.Context) (int, error) {
			time.Sleep(1500 * time.Millisecond)
			return 0, nil
		}})
		must(t, err)
		defer conns.Close()
		must(t, conns.Do(t.Context(), func(context.Context, int) error { return nil }))
		objects, buffers := objpool.Of[int](), new(bufpool.Pool)
		objects.Get()
		buffers.Put(buffers.Get(4096))
		must(t, work.Wait(t.Context()))
		for name, pool := range map[string]any{"w": work, "c": conns, awkward: objects, "b": buffers,
			"h": observe.NewTransport(nil), "f": observe.ConnFunc(func() connpool.Stats { return connpool.Stats{InUse: 7} })} {
			must(t, reg.Add(name, pool))
		}

		got := collect(t, reader)
		for _, want := range []string{
			"basin.workpool.task.completed {task} counter basin.pool.name=w 2",
			"basin.workpool.task.running {task} updown basin.pool.name=w 0",
			"basin.workpool.task.run.duration.count {duration} counter basin.pool.name=w 2",
			"basin.workpool.task.run.duration.sum s counter basin.pool.name=w 4",
			"basin.workpool.task.run.duration.bucket {duration} counter basin.pool.name=w le=1 0",
			"basin.workpool.task.run.duration.bucket {duration} counter basin.pool.name=w le=2.5 2",
			"basin.workpool.task.run.duration.bucket {duration} counter basin.pool.name=w le=+Inf 2",
			"basin.subpool.task.completed {task} counter basin.pool.name=w basin.subpool.depth=1 basin.subpool.path=s#2 1",
			"basin.connpool.connection.limit {connection} updown basin.pool.name=c 3",
			"basin.connpool.wait.time s counter basin.pool.name=c 1.5",
			"basin.connpool.connection.surplus {connection} counter basin.pool.name=h 0",
			"basin.connpool.connection.used {connection} updown basin.pool.name=f 7",
			"basin.workpool.stuck_after s gauge 60",
			"basin.objpool.misses {call} counter basin.pool.name=" + awkward + " 1",
			"basin.bufpool.memory.retained By updown basin.pool.name=b 4096",
		} {
			if !slices.Contains(got, want) {
				t.Errorf("no point %q", want)
			}
		}
		for _, line := range got {
			if strings.Contains(line, ".task.limit ") || strings.Contains(line, ".lease.hold.") {
				t.Errorf("%q is for a limit or timing that is not there", line)
			}
		}

		must(t, registration.Unregister())
		if got := collect(t, reader); len(got) > 0 {
			t.Errorf("after Unregister there is still %q", got[0])
		}
	})
}

func TestManyTimedSubPoolsAllKeepTheirBuckets(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	var reg observe.Registry
	_, err := basinotel.Register(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test"), &reg)
	must(t, err)
	work := workPool(t, workpool.Config{MaxWorkers: 1, Timings: true})
	must(t, reg.Add("w", work))
	for subs := 50; subs <= 150; subs += 50 {
		for range 50 {
			subPool(t, work, "s")
		}
		whole := 0
		for _, line := range collect(t, reader) {
			if strings.Contains(line, "otel.metric.overflow") {
				t.Fatalf("with %d sub-pools: %s", subs, line)
			}
			if strings.HasPrefix(line, "basin.subpool.task.run.duration.bucket") && strings.Contains(line, " le=1 ") {
				whole++
			}
		}
		if whole != subs {
			t.Errorf("%d of %d sub-pools have a bucket for 1 s", whole, subs)
		}
	}
}

func TestSpanCarriesThroughSubmit(t *testing.T) {
	for _, labels := range []bool{false, true} {
		spans := tracetest.NewSpanRecorder()
		tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
		pool := workPool(t, workpool.Config{Name: "p", MaxWorkers: 1, Labels: labels})
		child := func(ctx context.Context) {
			_, span := tracer.Start(ctx, "task")
			span.End()
		}

		// The request is over before its task starts, and the same worker then
		// runs a task from no request.
		pool.Pause()
		ctx, cancel := context.WithCancel(t.Context())
		ctx, request := tracer.Start(ctx, "request")
		must(t, pool.Submit(ctx, child))
		must(t, pool.Submit(t.Context(), child))
		request.End()
		cancel()
		must(t, pool.Close())

		ended := spans.Ended()
		if len(ended) != 3 {
			t.Fatalf("%d spans, want 3", len(ended))
		}
		for i, want := range []trace.SpanContext{request.SpanContext(), {}} {
			if got := ended[1+i].Parent(); !got.Equal(want) {
				t.Errorf("Labels %v: task %d has the parent %v, want %v", labels, i, got.SpanID(), want.SpanID())
			}
		}
	}
}
