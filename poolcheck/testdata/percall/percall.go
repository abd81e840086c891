// Package percall makes pools of connections too often, and as often as is right.
package percall

import (
	"database/sql"
	"net/http"
	"os"
	"time"
)

func head(c *http.Client, url string) error {
	_, err := c.Head(url)
	return err
}

func newClient() *http.Client { return &http.Client{Transport: &http.Transport{}} }

func Direct(url string) error {
	return head(&http.Client{Transport: &http.Transport{}}, url) // want `this http.Transport serves one call`
}

func Cloned(url string) (*http.Response, error) {
	t := http.DefaultTransport.(*http.Transport).Clone() // want `serves one call`
	t.MaxIdleConns = 1
	c := http.Client{Transport: t}
	return c.Get(url)
}

type Request struct{ transport *http.Transport }

func (r Request) Do(url string) error {
	if r.transport == nil { // r is a copy, so this holds each time
		r.transport = &http.Transport{} // want `serves one call`
	}
	return head(&http.Client{Transport: r.transport}, url)
}

type Call struct {
	req       *http.Request
	transport *http.Transport
}

func (c Call) Do() (*http.Response, error) {
	c.transport = &http.Transport{} // want `serves one call`
	timer := time.AfterFunc(time.Second, func() { c.transport.CancelRequest(c.req) })
	defer timer.Stop()
	return (&http.Client{Transport: c.transport}).Do(c.req)
}

func inALoop(urls []string) {
	for _, url := range urls {
		head(newClient(), url) // want `serves one call`
	}
}

func handler(w http.ResponseWriter, r *http.Request) { count() }

func count() {
	db, err := sql.Open("pgx", os.Getenv("DB")) // want `this sql.DB serves one call`
	if err != nil {
		return
	}
	defer db.Close()
	db.Exec("")
}

func NeverClosed(dsn string) {
	db, _ := sql.Open("pgx", dsn) // want `this sql.DB serves one call`
	db.Exec("")
}

// All that follows is sound.

var shared = newClient()

type API struct {
	client *http.Client
	db     *sql.DB
}

func New(dsn string) *API {
	db, _ := sql.Open("pgx", dsn)
	db.Ping()
	return &API{newClient(), db}
}

func (a *API) Lazily(url string) error {
	if a.client == nil {
		a.client = newClient()
	}
	return head(a.client, url)
}

func Crawl(urls []string) {
	c := newClient()
	for _, url := range urls {
		head(c, url)
	}
}

func Serve(mux *http.ServeMux) {
	c := newClient()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { head(c, "") })
}

func Probe(url string) error {
	return head(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, url)
}

func Tidy(url string) error {
	c := newClient()
	defer c.CloseIdleConnections()
	return head(c, url)
}

func DefaultTransport(url string) error { return head(&http.Client{}, url) }

func once() { head(newClient(), "") }

func Migrate(dsn string) {
	db, _ := sql.Open("pgx", dsn)
	defer db.Close()
	db.Exec("")
}

func checkConnection(w http.ResponseWriter, r *http.Request) {
	db, _ := sql.Open("pgx", r.FormValue("dsn"))
	defer db.Close()
	db.Ping()
}

func ClosedByALiteral(url string) error {
	c := newClient()
	defer func() { c.CloseIdleConnections() }()
	return head(c, url)
}

func Poller(url string) (func() error, error) {
	c := newClient()
	return func() error { return head(c, url) }, head(c, url)
}

func (a *API) Start() error { return head(newClient(), "") }
