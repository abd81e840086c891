package series

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/basin/basin/observe"
)

// number gives each field of a Stats struct the next number, and returns those
// that it gave. A duration gets that many seconds.
func number(stats any, next *int) (given []float64) {
	v := reflect.ValueOf(stats).Elem()
	for i := range v.NumField() {
		f := v.Field(i)
		*next++
		given = append(given, float64(*next))
		switch {
		case f.Type() == reflect.TypeFor[time.Duration]():
			f.SetInt(int64(*next) * int64(time.Second))
		case f.CanInt():
			f.SetInt(int64(*next))
		default:
			f.SetUint(uint64(*next))
		}
	}
	return given
}

func TestEveryFieldOfEveryStatsIsExportedOnce(t *testing.T) {
	s := observe.Snapshot{
		WorkPools: []observe.WorkPool{{Subs: make([]observe.SubPool, 1)}},
		ConnPools: make([]observe.ConnPool, 1),
		Queues:    make([]observe.Queue, 1),
		Batchers:  make([]observe.Batcher, 1),
		ObjPools:  make([]observe.ObjPool, 1),
		BufPools:  make([]observe.BufPool, 1),
	}
	var next int
	sub := &s.WorkPools[0].Subs[0]
	want := slices.Concat(number(&s.WorkPools[0].Stats, &next), number(&sub.Stats, &next),
		number(&s.Queues[0].Stats, &next), number(&s.Batchers[0].BatchStats, &next),
		number(&s.ConnPools[0].Stats, &next), number(&s.ObjPools[0].Stats, &next), number(&s.BufPools[0].Stats, &next))
	want = slices.DeleteFunc(want, func(x float64) bool { return x == float64(sub.Workers) }) // its parent's

	c := &s.ConnPools[0]
	c.Keys = 1001
	s.WorkPools[0].Paused, s.WorkPools[0].Closed, sub.Paused, sub.Closed, c.Closed = true, true, true, true, true
	want = slices.Concat([]float64{1, 1, 1, 1, 1}, want, []float64{1001})

	// A pool that is not Basin's has two more, and zeros for the rest.
	s.ConnPools = append(s.ConnPools, observe.ConnPool{Source: observe.FromSQL, Peak: 1002, Surplus: 1003})
	s.WorkPools[0].StuckAfter = 1004 * time.Second
	want = append(want, 1002, 1003, 1004)

	var got []float64
	for _, m := range All() {
		m.Read(&s, func(p Point) { got = append(got, p.Value) })
	}
	got = slices.DeleteFunc(got, func(x float64) bool { return x == 0 })
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the fields exported are\n%v, want\n%v", got, want)
	}
}

func TestWhatAPoolDoesNotCountIsNotExported(t *testing.T) {
	for source, unknown := range map[observe.Source]string{
		"":               "connections_surplus_total",
		observe.FromSQL:  "leases_total",
		observe.FromHTTP: "connections_idle",
		observe.FromFunc: "leases_total",
	} {
		var names []string
		for _, m := range All() {
			m.Read(&observe.Snapshot{ConnPools: []observe.ConnPool{{Source: source}}}, func(Point) { names = append(names, m.Prom) })
		}
		if slices.Contains(names, "basin_connpool_"+unknown) || !slices.Contains(names, "basin_connpool_connections_in_use") {
			t.Errorf("a pool from %q has %v, want those that it counts and not %s", source, names, unknown)
		}
	}
}
