// Prices is a small HTTP client with no Basin in it, on which to try "basin
// audit". It looks up the items of 100 orders, on a server that it starts itself.
//
//	basin audit ./examples/audit/prices
//	basin audit ./examples/audit/prices -- -idle 20
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

func newClient(idle int) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = idle
	return &http.Client{Transport: transport}
}

func price(client *http.Client, url string) ([]byte, error) {
	resp, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func main() {
	idle := flag.Int("idle", http.DefaultMaxIdleConnsPerHost, "the idle connections to keep")
	flag.Parse()

	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(5 * time.Millisecond)
		fmt.Fprint(w, "9.99")
	}))
	defer shop.Close()

	client := newClient(*idle)
	for range 100 {
		var order sync.WaitGroup
		for item := range 20 {
			order.Go(func() {
				if _, err := price(client, fmt.Sprint(shop.URL, "/items/", item)); err != nil {
					log.Fatal(err)
				}
			})
		}
		order.Wait()
	}
}
