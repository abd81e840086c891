package scenario

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"sync"

	"github.com/basin/basin/lab"
)

// clients is the number of connections that call a service at once.
const clients = 16

// service returns the work of calling a real server on loopback. The client
// runs in the same process, so its costs are part of every arm's. It does not
// decompress answers.
func service(handler http.HandlerFunc) lab.Work {
	server := &http.Server{Handler: handler}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, DisableCompression: true}}
	var url string
	return lab.Work{
		Setup: func(context.Context) error {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			url = "http://" + l.Addr().String()
			go server.Serve(l) //nolint:errcheck // if it stops early, every Op fails
			return nil
		},
		Op: func(context.Context) error {
			resp, err := client.Get(url)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if resp.StatusCode != http.StatusOK {
				return errors.New(resp.Status)
			}
			_, err = io.Copy(io.Discard, resp.Body)
			return err
		},
		Teardown: server.Close,
	}
}

type reply struct {
	Status string            `json:"status"`
	Fields map[string]string `json:"fields"`
}

func httpJSON() lab.Scenario {
	create := func() *reply { return &reply{Fields: make(map[string]string, 100)} }
	reset := func(r *reply) { r.Status = ""; clear(r.Fields) }
	arms := objectArms(create, reset, func(s source[reply]) lab.Work {
		return service(func(w http.ResponseWriter, req *http.Request) {
			r := s.get()
			defer s.put(r)
			r.Status = "ok"
			r.Fields["method"], r.Fields["path"], r.Fields["client"] = req.Method, req.URL.Path, req.RemoteAddr
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(r) // the client sees any failure
		})
	})
	return lab.Scenario{Name: "http-json", About: "an HTTP service answers JSON from a struct with a 100-slot map", Arms: arms, Concurrency: clients}
}

func httpBuffer() lab.Scenario {
	arms := objectArms(fresh, (*bytes.Buffer).Reset, func(s source[bytes.Buffer]) lab.Work {
		return service(func(w http.ResponseWriter, _ *http.Request) {
			page := s.get()
			defer s.put(page)
			render(page, 16<<10)
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
			_, _ = page.WriteTo(w) // the client sees any failure
		})
	})
	return lab.Scenario{Name: "http-buffer", About: "an HTTP service renders a 16 KiB page into a buffer", Arms: arms, Concurrency: clients}
}

// httpGzip shows what it is worth that a pool's values outlive collections. Two
// are what it takes to empty a sync.Pool. Forced, they stand for those that the
// rest of a busy program would cause between one burst and the next.
func httpGzip() lab.Scenario {
	var page bytes.Buffer
	render(&page, 4<<10)
	create := func() *gzip.Writer { return gzip.NewWriter(nil) }
	arms := objectArms(create, func(*gzip.Writer) {}, func(s source[gzip.Writer]) lab.Work {
		work := service(func(w http.ResponseWriter, _ *http.Request) {
			z := s.get()
			defer s.put(z)
			w.Header().Set("Content-Encoding", "gzip")
			z.Reset(w)
			_, _ = z.Write(page.Bytes()) // the client sees any failure
			_ = z.Close()
		})
		request := work.Op
		work.Op = func(ctx context.Context) error {
			var burst sync.WaitGroup
			var errs [clients]error
			for i := range errs {
				burst.Go(func() { errs[i] = request(ctx) })
			}
			burst.Wait()
			runtime.GC()
			runtime.GC()
			return cmp.Or(errs[:]...)
		}
		return work
	})
	return lab.Scenario{Name: "http-gzip", About: "an HTTP service gzips a burst of 16 answers, and then two collections run", Arms: arms}
}

// render writes rows of a table until the page has the size.
func render(page *bytes.Buffer, size int) {
	for row := 0; page.Len() < size; row++ {
		page.WriteString(`<tr><td class="number">`)
		page.Write(strconv.AppendInt(page.AvailableBuffer(), int64(row), 10))
		page.WriteString("</td><td>one row of a page</td></tr>\n")
	}
}
