// Gateway serves until it is killed, from a backend of its own.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"time"
)

func main() {
	time.AfterFunc(time.Minute, func() { os.Exit(1) })
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond)
		io.WriteString(w, "stock")
	}))
	target, _ := url.Parse(backend.URL)
	http.Handle("/proxy", httputil.NewSingleHostReverseProxy(target))

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}}
	http.HandleFunc("/sound", func(w http.ResponseWriter, _ *http.Request) {
		fetched, done := make(chan []byte, 1), make(chan bool)
		defer close(done)
		go func() { <-done }() // want nothing
		go func() {            // want nothing
			var body []byte
			if resp, err := client.Get(backend.URL); err == nil { // want nothing: seldom dials
				body, _ = io.ReadAll(resp.Body)
				resp.Body.Close()
			}
			fetched <- body
		}()
		w.Write(<-fetched)
	})
	http.HandleFunc("/leak", func(http.ResponseWriter, *http.Request) {
		go func() { make(chan int) <- 1 }()
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println("serving", l.Addr(), os.Getpid())
	panic(http.Serve(l, nil))
}
