//go:build unix

package connections

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/basin/basin/examples/service/servicetest"
)

// Redis is down when the jobs are accepted, and still down at SIGTERM, so every
// job has to be finished by the drain. A second process reads the documents.
func TestServiceExampleLosesNoJob(t *testing.T) {
	server, addr := startRedis(t)
	program := servicetest.Build(t, "../..")
	first := servicetest.Start(t, program, "--redis", addr, "--workers=2", "--grace=2m")
	first.Want(http.StatusAccepted, "PUT", first.URL+"/red/0", "to be replaced")
	first.Await("INFO stored")

	server.Kill(t)
	first.Want(http.StatusBadGateway, "GET", first.URL+"/red/0", "")
	documents := map[string]string{}
	for i := range 40 {
		path := fmt.Sprintf("/%s/%d", []string{"red", "blue"}[i%2], i%30)
		documents[path] = fmt.Sprintf("version %d\r\n\x00", i)
		first.Want(http.StatusAccepted, "PUT", first.URL+path, documents[path])
	}
	first.Terminate()
	server.Start(t)
	first.Wait(0)

	second := servicetest.Start(t, program, "--redis", addr)
	for path, want := range documents {
		if got := second.Want(http.StatusOK, "GET", second.URL+path, ""); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	second.Want(http.StatusNotFound, "GET", second.URL+"/blue/0", "")
}
