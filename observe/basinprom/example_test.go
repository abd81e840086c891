package basinprom_test

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/basinprom"
	"github.com/basin/basin/workpool"
)

// This is the set-up in the manual. Only the client's requests are counted.
func Example() {
	var jobs *workpool.Pool // the program's own
	var db *sql.DB

	transport := observe.NewTransport(http.DefaultTransport)
	client := &http.Client{Transport: transport}

	var reg observe.Registry
	if err := errors.Join(reg.Add("jobs", jobs), reg.Add("db", db), reg.Add("http", transport)); err != nil {
		log.Fatal(err)
	}
	http.Handle("/debug/pools", reg.Handler())
	prometheus.MustRegister(basinprom.NewCollector(&reg))
	http.Handle("/metrics", promhttp.Handler())

	defer client.CloseIdleConnections()
	log.Print(http.ListenAndServe("localhost:6060", nil))
}

func ExampleNewCollector() {
	var buffers bufpool.Pool
	var reg observe.Registry
	if err := reg.Add("bodies", &buffers); err != nil {
		log.Fatal(err)
	}
	prom := prometheus.NewRegistry() // or prometheus.DefaultRegisterer
	prom.MustRegister(basinprom.NewCollector(&reg))

	buffers.Put(buffers.Get(4096))
	families, err := prom.Gather() // as a scrape does
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range families {
		m := f.Metric[0]
		fmt.Println(f.GetName(), m.Counter.GetValue()+m.Gauge.GetValue())
	}
	// Output:
	// basin_bufpool_buffers_idle 1
	// basin_bufpool_drops_total 0
	// basin_bufpool_gets_total 1
	// basin_bufpool_misses_total 1
	// basin_bufpool_puts_total 1
	// basin_bufpool_retained_bytes 4096
}
